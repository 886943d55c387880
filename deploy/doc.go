// Package deploy has no code, only the tests of the files beside it. Those that
// build and install a release need root and the build tag "packaging".
package deploy
