// Sink stands in for a collector inside a guest: sink ADDRESS DIRECTORY saves
// the body of each request as a file.
package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: sink ADDRESS DIRECTORY")
	}
	var requests atomic.Int32
	log.Fatal(http.ListenAndServe(os.Args[1], http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err == nil {
			err = os.WriteFile(filepath.Join(os.Args[2], fmt.Sprintf("%04d.otlp", requests.Add(1))), body, 0o644)
		}
		if err != nil {
			log.Fatal(err)
		}
	})))
}
