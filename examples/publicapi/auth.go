package main

import (
	"net/http"

	jwt "github.com/appleboy/gin-jwt/v2"
	"github.com/gin-gonic/gin"

	"github.com/weir/weir/keyfunc"
)

// The JWT middleware stores the subject under its IdentityKey, and all the
// claims under a name of its own.
var (
	orgOf = keyfunc.Value("JWT_PAYLOAD", func(claims jwt.MapClaims) string {
		org, _ := claims["org"].(string)
		return org
	})
	keyOf = keyfunc.Join(orgOf, keyfunc.User("sub")) // two organisations may give a key one name
)

func newAuth(secret string) (*jwt.GinJWTMiddleware, error) {
	return jwt.New(&jwt.GinJWTMiddleware{
		Key:         []byte(secret),
		IdentityKey: "sub",
		PayloadFunc: func(claims any) jwt.MapClaims { return claims.(jwt.MapClaims) },
	})
}

// sign returns a token that is good for an hour.
func sign(auth *jwt.GinJWTMiddleware, name, org string, payments bool) (string, error) {
	token, _, err := auth.TokenGenerator(jwt.MapClaims{"sub": name, "org": org, "payments": payments})
	return token, err
}

func onlyPayments(c *gin.Context) {
	if may, _ := jwt.ExtractClaims(c)["payments"].(bool); !may {
		c.AbortWithStatus(http.StatusForbidden)
	}
}
