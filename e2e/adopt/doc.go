// Package adopt tests that a user who follows the README gets a working program,
// and that weir leaves the versions of their other modules alone.
package adopt
