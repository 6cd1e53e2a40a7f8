package dashboard

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
)

// A sealer encrypts keys under a secret that never leaves this dashboard.
type sealer struct {
	aead        cipher.AEAD
	nonceSecret []byte
}

// padTo hides the exact length of a key.
const padTo = 32

func newSealer() *sealer {
	secret := make([]byte, 64)
	rand.Read(secret)
	block, err := aes.NewCipher(secret[:32])
	if err != nil {
		panic(err)
	}
	aead, err := cipher.NewGCM(block)
	if err != nil {
		panic(err)
	}
	return &sealer{aead, secret[32:]}
}

// seal derives its nonce from the key, so that a key always has the same handle.
func (s *sealer) seal(key string) []byte {
	plain := append([]byte(key), 1)
	plain = append(plain, make([]byte, -len(plain)&(padTo-1))...)
	mac := hmac.New(sha256.New, s.nonceSecret)
	mac.Write(plain)
	nonce := mac.Sum(nil)[:s.aead.NonceSize()]
	return s.aead.Seal(bytes.Clone(nonce), nonce, plain, nil)
}

func (s *sealer) open(sealed []byte) (key string, ok bool) {
	n := s.aead.NonceSize()
	if len(sealed) < n {
		return "", false
	}
	plain, err := s.aead.Open(nil, sealed[:n], sealed[n:], nil)
	if err != nil {
		return "", false
	}
	return string(plain[:bytes.LastIndexByte(plain, 1)]), true
}
