//! Products of packed words in NEON.

use std::arch::aarch64::*;
use std::arch::asm;

use super::products::{WordProducts, multiply};

/// A sum's lanes are of 16 bits. Each gains at most 16 from a word, and a row has at most 1,024 words.
#[target_feature(enable = "neon")]
pub fn bits<'a>(products: WordProducts<'a, impl Fn(usize) -> &'a [i32]>) {
    let add = |sum, word, others| {
        let shared =
            vandq_u8(vreinterpretq_u8_s32(vdupq_n_s32(word)), vreinterpretq_u8_u16(others));
        vpadalq_u8(sum, vcntq_u8(shared))
    };
    let total = |sum| vreinterpretq_u16_u32(vpaddlq_u16(sum));
    multiply::<uint16x8_t, 4, 4, 1>(products, |others, _| others, add, total);
}

#[target_feature(enable = "neon,dotprod")]
pub fn bytes<'a>(products: WordProducts<'a, impl Fn(usize) -> &'a [i32]>) {
    let add = |mut sum: uint32x4_t, word, others: uint32x4_t| {
        // SAFETY: the feature above has this instruction, which touches only its registers. Stable Rust has
        // no intrinsic for it.
        unsafe {
            asm!(
                "udot {sum:v}.4s, {word:v}.16b, {others:v}.16b",
                sum = inout(vreg) sum,
                word = in(vreg) vdupq_n_s32(word),
                others = in(vreg) others,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        sum
    };
    multiply::<uint32x4_t, 4, 4, 1>(products, |others, _| others, add, |sum| sum);
}
