// Package interop tests weir beside libraries that it works with and does not require.
package interop
