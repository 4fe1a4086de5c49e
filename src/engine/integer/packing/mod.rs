//! How rows of small integers are packed, several to a 32-bit word, for each processor's products.

// Instructions beyond those of `pulp`'s levels are reached through `target_feature`.
#![allow(unsafe_code)]

#[cfg(target_arch = "aarch64")]
mod neon;
mod products;
#[cfg(target_arch = "x86_64")]
mod x86;

use pulp::Arch;

use crate::Result;
use crate::base::memory::Buffer;
use crate::base::simd::{PADDING, padded};
use crate::base::threads::Work;
use crate::engine::tiled::Extent;
use products::WordProducts;

/// How levels are packed. Only [`best`](Self::best) and [`of_shorts`](Self::of_shorts) make one, so the processor has what it needs.
#[derive(Clone, Copy)]
pub struct Packing(Instructions);

#[derive(Clone, Copy, PartialEq, Eq)]
#[expect(dead_code, reason = "each processor makes only its own kinds")]
enum Instructions {
    Bits,
    /// Bits, counted by AVX-512's own instruction.
    CountedBits,
    /// Bits, counted four at a time by AVX2's byte lookup. The counts of a short row fit in bytes.
    Nibbles,
    /// For AVX-512 VNNI, which multiplies unsigned bytes by signed ones.
    Bytes,
    /// For AVX2, whose products of bytes would saturate. So a word's even and odd bytes go separately.
    Halves,
    /// Signed 16-bit levels, for AVX-512 VNNI.
    Shorts,
    /// The same for AVX2, which multiplies and adds in two steps.
    NarrowShorts,
    /// Bits, counted in bytes by NEON.
    NeonBits,
    /// Unsigned bytes, for NEON's dot product.
    DottedBytes,
}

impl Packing {
    /// The quickest packing for rows of `len` levels from 0 to `top`, if any beats floating point.
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    pub fn best(top: u8, len: usize, arch: Arch) -> Option<Self> {
        let kind = match (top, arch) {
            #[cfg(target_arch = "x86_64")]
            (1, Arch::V4(_)) if is_x86_feature_detected!("avx512vpopcntdq") => {
                Instructions::CountedBits
            }
            #[cfg(target_arch = "x86_64")]
            (1, Arch::V3(_) | Arch::V4(_)) if 8 * len.div_ceil(32) <= u8::MAX.into() => {
                Instructions::Nibbles
            }
            #[cfg(target_arch = "aarch64")]
            (1, Arch::Neon(_)) => Instructions::NeonBits,
            (1, _) => Instructions::Bits,
            #[cfg(target_arch = "x86_64")]
            (_, Arch::V4(_)) if is_x86_feature_detected!("avx512vnni") => Instructions::Bytes,
            #[cfg(target_arch = "x86_64")]
            (_, Arch::V3(_)) => Instructions::Halves,
            #[cfg(target_arch = "aarch64")]
            (_, Arch::Neon(_)) if std::arch::is_aarch64_feature_detected!("dotprod") => {
                Instructions::DottedBytes
            }
            _ => return None,
        };
        Some(Self(kind))
    }

    /// The packing for 16-bit levels, if that beats floating point. Their words are the levels themselves.
    /// NEON has none: it multiplies four such levels at a time, as it does floats, and so too bytes if it
    /// lacks the dot product.
    pub fn of_shorts(arch: Arch) -> Option<Self> {
        match arch {
            #[cfg(target_arch = "x86_64")]
            Arch::V4(_) if is_x86_feature_detected!("avx512vnni") => {
                Some(Self(Instructions::Shorts))
            }
            #[cfg(target_arch = "x86_64")]
            Arch::V3(_) => Some(Self(Instructions::NarrowShorts)),
            _ => None,
        }
    }

    /// The words of a row of so many `levels`.
    pub fn words(self, levels: usize) -> usize {
        levels.div_ceil(self.levels_per_word())
    }

    #[inline(always)]
    fn levels_per_word(self) -> usize {
        use Instructions::*;
        match self.0 {
            Bits | CountedBits | Nibbles | NeonBits => 32,
            Bytes | Halves | DottedBytes => 4,
            Shorts | NarrowShorts => 2,
        }
    }

    /// Appends packed `words` to `line`, as a tile's row holds them.
    pub fn as_row(self, words: &[i32], line: &mut Vec<i32>) {
        match self.0 {
            Instructions::Halves => line.extend(
                words.iter().flat_map(|word| [*word, word >> 8].map(|half| half & 0x00ff_00ff)),
            ),
            Instructions::Nibbles => line.extend(
                words.iter().flat_map(|word| [*word, word >> 4].map(|half| half & 0x0f0f_0f0f)),
            ),
            _ => line.extend_from_slice(words),
        }
    }

    /// The work of one product of so many `words`.
    pub fn cost(self, words: usize) -> Work {
        match self.0 {
            Instructions::Bits => 5 * words,
            Instructions::CountedBits => 2 * words,
            Instructions::Nibbles | Instructions::NeonBits => 3 * words,
            Instructions::Bytes | Instructions::Shorts | Instructions::DottedBytes => words,
            Instructions::NarrowShorts => words + words / 4,
            Instructions::Halves => 2 * words + words / 2,
        }
    }

    /// The columns in a strip.
    pub fn strip_width(self) -> usize {
        match self.0 {
            Instructions::Nibbles | Instructions::Halves | Instructions::NarrowShorts => 16,
            Instructions::NeonBits | Instructions::DottedBytes => 16,
            _ => PADDING,
        }
    }

    #[inline(always)]
    pub fn pack(self, levels: &[u8], words: &mut [i32]) {
        #[inline(always)]
        fn pack<const N: usize>(levels: &[u8], words: &mut [i32]) {
            let word = |levels: &[u8]| {
                levels.iter().rfold(0, |word, &level| word << (32 / N) | i32::from(level))
            };
            let (whole, rest) = levels.as_chunks::<N>();
            words.iter_mut().zip(whole).for_each(|(packed, levels)| *packed = word(levels));
            words[whole.len()..].fill(word(rest));
        }
        match self.levels_per_word() {
            2 => pack::<2>(levels, words),
            4 => pack::<4>(levels, words),
            _ => pack::<32>(levels, words),
        }
    }

    /// A packed `word` as a strip holds it. For VNNI its bytes are signed, and so 128 too low.
    pub fn as_column(self, word: i32) -> i32 {
        if self.0 == Instructions::Bytes { word ^ i32::from_ne_bytes([128; 4]) } else { word }
    }

    /// What that takes from each product of a row with these `levels`.
    #[inline(always)]
    pub fn shortfall(self, levels: &[u8]) -> i32 {
        if self.0 == Instructions::Bytes {
            128 * levels.iter().map(|&level| i32::from(level)).sum::<i32>()
        } else {
            0
        }
    }

    /// Fills a tile with the integer products of some `lines` and `strips`, as the bits of its numbers. Each
    /// side comes with the number of words that one of its rows has.
    pub fn fill<'t>(
        self,
        arch: Arch,
        [(lines, line_words), (strips, strip_words)]: [(&[i32], usize); 2],
        Extent { rows, columns, .. }: &Extent<'_>,
        tiles: &'t mut Buffer<f32>,
    ) -> Result<&'t mut [f32]> {
        let stride = padded(columns.len());
        tiles.grow_to(rows.len() * stride)?;
        let tile = &mut tiles[..rows.len() * stride];
        let lines = &lines[rows.start * line_words..];
        let products = WordProducts {
            row: |row| &lines[row * line_words..][..line_words],
            rows: rows.len(),
            strips: &strips[columns.start * strip_words..][..stride * strip_words],
            out: bytemuck::cast_slice_mut(tile),
        };
        self.multiply(arch, products);
        Ok(tile)
    }

    fn multiply<'a>(self, arch: Arch, products: WordProducts<'a, impl Fn(usize) -> &'a [i32]>) {
        match self.0 {
            // SAFETY: a constructor chose this kind, having found the feature and the level that includes the rest.
            #[cfg(target_arch = "x86_64")]
            Instructions::CountedBits => unsafe { x86::counted_bits(products) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Instructions::Bytes => unsafe { x86::bytes(products) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Instructions::Halves => unsafe { x86::halves(products) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Instructions::Nibbles => unsafe { x86::nibbles(products) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Instructions::Shorts => unsafe { x86::shorts(products) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Instructions::NarrowShorts => unsafe { x86::narrow_shorts(products) },
            // SAFETY: as above.
            #[cfg(target_arch = "aarch64")]
            Instructions::NeonBits => unsafe { neon::bits(products) },
            // SAFETY: as above.
            #[cfg(target_arch = "aarch64")]
            Instructions::DottedBytes => unsafe { neon::bytes(products) },
            _ => arch.dispatch(products),
        }
    }
}
