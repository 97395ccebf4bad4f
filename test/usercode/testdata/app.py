# Spends the given milliseconds of CPU time in two functions.
import sys
import time


def burn():
    return sum(i * i for i in range(2000))


def fill():
    while time.process_time() < start + int(sys.argv[1]) / 1000:
        burn()


start = time.process_time()
fill()
