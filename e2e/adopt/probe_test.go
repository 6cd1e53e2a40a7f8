package adopt

import (
	"context"
	"net/http"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// A probe makes one request of a quick start, and gives the answer in HTTP's terms.
type probe func(ctx context.Context, addr string) (int, http.Header, error)

func probeHTTP(_ context.Context, addr string) (int, http.Header, error) {
	resp, err := http.Get("http://" + addr + "/hello")
	if err != nil {
		return 0, nil, err
	}
	return resp.StatusCode, resp.Header, resp.Body.Close()
}

func probeGRPC(ctx context.Context, addr string) (int, http.Header, error) {
	conn, err := grpc.NewClient("passthrough:///"+addr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return 0, nil, err
	}
	defer conn.Close()
	var header, trailer metadata.MD
	_, err = grpc_health_v1.NewHealthClient(conn).Check(ctx, new(grpc_health_v1.HealthCheckRequest), grpc.Header(&header), grpc.Trailer(&trailer))
	h := http.Header{}
	for key, values := range metadata.Join(header, trailer) {
		h[http.CanonicalHeaderKey(key)] = values
	}
	if status.Code(err) == codes.ResourceExhausted {
		return http.StatusTooManyRequests, h, nil
	}
	return http.StatusOK, h, err
}
