// This file lets the test choose an external linker.

package main

import "C"
