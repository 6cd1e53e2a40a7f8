package interop

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/gofiber/fiber/v3"
	"github.com/redis/go-redis/v9"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/weir/weir/adapters/fiberlimit"
	"github.com/weir/weir/adapters/ginlimit"
	"github.com/weir/weir/adapters/grpclimit"
	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/store/redisstore"
)

const (
	sharedLimit = 100
	roleVar     = "WEIR_TEST_SERVE" // a framework, and Redis's address and password
)

// TestMain turns the test binary into a server, if the environment asks for one.
func TestMain(m *testing.M) {
	if role := strings.Split(os.Getenv(roleVar), " "); len(role) == 3 {
		go func() { log.Fatal(serve(role[0], &redis.Options{Addr: role[1], Password: role[2]})) }()
		_, _ = io.Copy(io.Discard, os.Stdin) // which ends with the test
		return
	}
	m.Run()
}

func serve(framework string, opts *redis.Options) error {
	lim := core.New(core.WithStore(redisstore.New(redis.NewClient(opts), "mixed")), core.WithTimeout(30*time.Second))
	policy := lim.Policy(core.By("customer", keyfunc.Join(keyfunc.Header("X-Api-Key"), keyfunc.IP()), core.PerHour(sharedLimit)))
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println(l.Addr())
	switch framework {
	case "gin":
		gin.SetMode(gin.ReleaseMode)
		r := gin.New()
		r.GET("/", ginlimit.New(policy), func(*gin.Context) {})
		return r.RunListener(l)
	case "fiber":
		app := fiber.New()
		app.Get("/", fiberlimit.New(policy), func(fiber.Ctx) error { return nil })
		return app.Listener(l, fiber.ListenConfig{DisableStartupMessage: true})
	default:
		server := grpc.NewServer(grpc.UnaryInterceptor(grpclimit.Unary(policy)))
		grpc_health_v1.RegisterHealthServer(server, health.NewServer())
		return server.Serve(l)
	}
}

// An ask sends one request for a customer, and reports whether it was admitted.
type ask func(ctx context.Context, customer string) (bool, error)

func startProcess(t *testing.T, framework string, redis *redis.Options) ask {
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), roleVar+"="+framework+" "+redis.Addr+" "+redis.Password), t.Output()
	_, _ = cmd.StdinPipe() // these fail only after Start
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test's context has killed it
	addr, _, err := bufio.NewReader(out).ReadLine()
	if err != nil {
		t.Fatal(framework, err)
	}
	if framework != "grpc" {
		return askHTTP("http://" + string(addr))
	}
	client := grpc_health_v1.NewHealthClient(dialGRPC(t, string(addr)))
	return func(ctx context.Context, customer string) (bool, error) {
		_, err := client.Check(metadata.AppendToOutgoingContext(ctx, "x-api-key", customer), new(grpc_health_v1.HealthCheckRequest))
		if status.Code(err) == codes.ResourceExhausted {
			return false, nil
		}
		return true, err
	}
}

func askHTTP(url string) ask {
	return func(ctx context.Context, customer string) (bool, error) {
		req, _ := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		req.Header.Set("X-Api-Key", customer)
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			return false, err
		}
		if resp.Body.Close(); resp.StatusCode != http.StatusOK && resp.StatusCode != http.StatusTooManyRequests {
			err = fmt.Errorf("%s answers %s", url, resp.Status)
		}
		return resp.StatusCode == http.StatusOK, err
	}
}

func dialGRPC(t *testing.T, addr string) *grpc.ClientConn {
	conn, err := grpc.NewClient(addr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func TestGinFiberAndGRPCAdmitOneLimitBetweenThem(t *testing.T) {
	const callers, tries = 4, 30 // on each, which is over the limit by itself
	opts := redistest.Start(t).Client().Options()
	servers := []ask{startProcess(t, "gin", opts), startProcess(t, "fiber", opts), startProcess(t, "grpc", opts)}
	var admitted atomic.Int32
	var running sync.WaitGroup
	for i := range callers * len(servers) {
		running.Go(func() {
			for range tries {
				if ok, err := servers[i%len(servers)](t.Context(), "ann"); err != nil {
					t.Error(err)
				} else if ok {
					admitted.Add(1)
				}
			}
		})
	}
	if running.Wait(); admitted.Load() != sharedLimit {
		t.Errorf("%d were admitted, want %d", admitted.Load(), sharedLimit)
	}
	for i, ask := range servers {
		if ok, err := ask(t.Context(), "bob"); !ok || err != nil {
			t.Errorf("server %d refuses another customer: %v", i, err)
		}
	}
}
