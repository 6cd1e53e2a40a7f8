// Package adapters is empty. Import the package for your framework:
//
//	ginlimit    Gin
//	chilimit    Chi
//	echolimit   Echo v4
//	echo5limit  Echo v5
//	fiberlimit  Fiber v3; a module of its own
//	grpclimit   gRPC servers and clients; a module of its own
//	httplimit   net/http, other routers, and outbound calls
package adapters
