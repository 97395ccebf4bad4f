// Spends about the given milliseconds of CPU time in generics, traits and closures.
use std::collections::HashMap;
use std::hint::black_box;

extern "C" {
    fn clock() -> i64;
}

trait Work {
    fn fill(&mut self);
}

struct Cart<T>(HashMap<String, T>);

#[inline(never)]
fn burn(n: u64) -> u64 {
    (0..n).fold(0, |sum: u64, i| black_box(sum.wrapping_mul(31) ^ i))
}

impl Work for Cart<u64> {
    #[inline(never)]
    fn fill(&mut self) {
        let mut names: Vec<String> = (0..300).map(|i| format!("item {}", i * 7919 % 500)).collect();
        names.sort_by(|a, b| b.cmp(a));
        for name in names {
            *self.0.entry(name).or_default() += 1;
        }
        black_box(burn(black_box(50_000)));
    }
}

fn main() {
    let ms: i64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut cart: Box<dyn Work> = black_box(Box::new(Cart(HashMap::new())));
    while unsafe { clock() } < ms * 1000 {
        cart.fill();
    }
}
