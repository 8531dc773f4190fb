//! Python's `random.Random`. With the same seed it gives the same numbers, so a tree that spreads
//! its cron jobs by the minion's ID keeps its times. It is not fit for secrets.

use sha2::{Digest, Sha512};

const WORDS: usize = 624;
const SHIFT: usize = 397;

/// The Mersenne Twister, MT19937.
pub struct Twister {
    state: [u32; WORDS],
    next: usize,
}

impl Twister {
    pub fn from_number(number: u64) -> Self {
        Self::from_bytes(&number.to_be_bytes())
    }

    pub fn from_text(text: &[u8]) -> Self {
        Self::from_bytes(&[text, &Sha512::digest(text)].concat())
    }

    /// Seeds it with a big-endian number.
    fn from_bytes(number: &[u8]) -> Self {
        let word = |bytes: &[u8]| bytes.iter().fold(0, |word, &it| word << 8 | u32::from(it));
        let mut key = Vec::from_iter(number.rchunks(4).map(word));
        while key.len() > 1 && key.ends_with(&[0]) {
            key.pop();
        }
        let spread = |word: u32, factor: u32| (word ^ word >> 30).wrapping_mul(factor);
        let mut state = [19_650_218; WORDS];
        for at in 1..WORDS {
            state[at] = spread(state[at - 1], 1_812_433_253).wrapping_add(at as u32);
        }
        let mut places = (1..WORDS).cycle();
        let mut stir = |factor, addend: &dyn Fn(u32) -> u32| {
            let at = places.next().unwrap_or(1);
            state[at] = (state[at] ^ spread(state[at - 1], factor)).wrapping_add(addend(at as u32));
            if at == WORDS - 1 {
                state[0] = state[at];
            }
        };
        for (index, word) in key.iter().enumerate().cycle().take(key.len().max(WORDS)) {
            stir(1_664_525, &|_| word.wrapping_add(index as u32));
        }
        for _ in 1..WORDS {
            stir(1_566_083_941, &u32::wrapping_neg);
        }
        state[0] = 1 << 31;
        Self { state, next: 0 }
    }

    fn word(&mut self) -> u32 {
        let (at, state) = (self.next, &mut self.state);
        self.next = (at + 1) % WORDS;
        let joined = state[at] & 0x8000_0000 | state[self.next] & 0x7FFF_FFFF;
        state[at] = state[(at + SHIFT) % WORDS] ^ joined >> 1 ^ ((joined & 1) * 0x9908_B0DF);
        let mut word = state[at];
        word ^= word >> 11;
        word ^= word << 7 & 0x9D2C_5680;
        word ^= word << 15 & 0xEFC6_0000;
        word ^ word >> 18
    }

    /// A number below `bound`, which is not zero.
    pub fn below(&mut self, bound: u64) -> u64 {
        let bits = u64::BITS - bound.leading_zeros();
        loop {
            let number = match bits {
                ..=32 => u64::from(self.word()) >> (32 - bits),
                _ => u64::from(self.word()) | u64::from(self.word()) >> (64 - bits) << 32,
            };
            if number < bound {
                return number;
            }
        }
    }
}
