//! The SIMD loops that multiply rows of small integers, packed several to a 32-bit word.

// Instructions beyond those of `pulp`'s levels are reached through `target_feature`.
#![allow(unsafe_code)]

use pulp::{Arch, Simd, WithSimd};

use crate::base::simd::PADDING;
use crate::base::threads::Work;

/// How levels are packed. Only [`best`](Self::best) and [`of_shorts`](Self::of_shorts) make one, so the processor has what it needs.
#[derive(Clone, Copy)]
pub struct Packing(Instructions);

#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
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
}

/// Some rows to be multiplied by the columns in `strips`.
pub struct WordProducts<'a, F> {
    /// A row's words.
    pub row: F,
    pub rows: usize,
    pub strips: &'a [i32],
    /// Rows × columns.
    pub out: &'a mut [i32],
}

impl Packing {
    /// The quickest packing for rows of `len` levels from 0 to `top`, if any beats floating point.
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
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
            (1, _) => Instructions::Bits,
            #[cfg(target_arch = "x86_64")]
            (_, Arch::V4(_)) if is_x86_feature_detected!("avx512vnni") => Instructions::Bytes,
            #[cfg(target_arch = "x86_64")]
            (_, Arch::V3(_)) => Instructions::Halves,
            _ => return None,
        };
        Some(Self(kind))
    }

    /// The packing for 16-bit levels, if that beats floating point. Their words are the levels themselves.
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
        match self.0 {
            Instructions::Bits | Instructions::CountedBits | Instructions::Nibbles => {
                levels.div_ceil(32)
            }
            Instructions::Bytes | Instructions::Halves => levels.div_ceil(4),
            Instructions::Shorts | Instructions::NarrowShorts => levels.div_ceil(2),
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
            Instructions::Nibbles => 3 * words,
            Instructions::Bytes | Instructions::Shorts => words,
            Instructions::NarrowShorts => words + words / 4,
            Instructions::Halves => 2 * words + words / 2,
        }
    }

    /// The columns in a strip.
    pub fn strip_width(self) -> usize {
        match self.0 {
            Instructions::Nibbles | Instructions::Halves | Instructions::NarrowShorts => 16,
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
        match self.0 {
            Instructions::Bytes | Instructions::Halves => pack::<4>(levels, words),
            Instructions::Shorts | Instructions::NarrowShorts => pack::<2>(levels, words),
            Instructions::Bits | Instructions::CountedBits | Instructions::Nibbles => {
                pack::<32>(levels, words)
            }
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

    pub fn multiply<'a>(self, arch: Arch, products: WordProducts<'a, impl Fn(usize) -> &'a [i32]>) {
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
            _ => arch.dispatch(products),
        }
    }
}

/// The products of bits, in plain loops that compile to vector code.
impl<'a, F: Fn(usize) -> &'a [i32]> WithSimd for WordProducts<'a, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        for (row, out) in self.out.chunks_exact_mut(self.out.len() / self.rows).enumerate() {
            let words = (self.row)(row);
            let strips = self.strips.as_chunks::<PADDING>().0.chunks_exact(words.len());
            for (strip, sums) in strips.zip(out.as_chunks_mut::<PADDING>().0) {
                *sums = [0; PADDING];
                for (packed, word) in strip.iter().zip(words) {
                    for (sum, other) in sums.iter_mut().zip(packed) {
                        *sum += (word & other).count_ones() as i32;
                    }
                }
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::Pod;

    use super::WordProducts;

    #[target_feature(enable = "avx512f,avx512vpopcntdq")]
    pub fn counted_bits<'a>(products: WordProducts<'a, impl Fn(usize) -> &'a [i32]>) {
        multiply::<__m512i, 4, 4, 1>(
            products,
            |others, _| others,
            |sum, word, others| {
                _mm512_add_epi32(
                    sum,
                    _mm512_popcnt_epi32(_mm512_and_si512(_mm512_set1_epi32(word), others)),
                )
            },
            |sum| sum,
        );
    }

    #[target_feature(enable = "avx512f,avx512vnni")]
    pub fn bytes<'a>(products: WordProducts<'a, impl Fn(usize) -> &'a [i32]>) {
        multiply::<__m512i, 6, 4, 1>(
            products,
            |others, _| others,
            |sum, word, others| _mm512_dpbusd_epi32(sum, _mm512_set1_epi32(word), others),
            |sum| sum,
        );
    }

    #[target_feature(enable = "avx512f,avx512vnni")]
    pub fn shorts<'a>(products: WordProducts<'a, impl Fn(usize) -> &'a [i32]>) {
        multiply::<__m512i, 6, 4, 1>(
            products,
            |others, _| others,
            |sum, word, others| _mm512_dpwssd_epi32(sum, _mm512_set1_epi32(word), others),
            |sum| sum,
        );
    }

    #[target_feature(enable = "avx2")]
    pub fn narrow_shorts<'a>(products: WordProducts<'a, impl Fn(usize) -> &'a [i32]>) {
        multiply::<__m256i, 4, 2, 1>(
            products,
            |others, _| others,
            |sum, word, others| {
                _mm256_add_epi32(sum, _mm256_madd_epi16(_mm256_set1_epi32(word), others))
            },
            |sum| sum,
        );
    }

    #[target_feature(enable = "avx2")]
    pub fn halves<'a>(products: WordProducts<'a, impl Fn(usize) -> &'a [i32]>) {
        let unfold = |others, half| match half {
            0 => _mm256_and_si256(others, _mm256_set1_epi16(0xff)),
            _ => _mm256_srli_epi16::<8>(others),
        };
        multiply::<__m256i, 4, 2, 2>(
            products,
            unfold,
            |sum, word, others| {
                _mm256_add_epi32(sum, _mm256_madd_epi16(_mm256_set1_epi32(word), others))
            },
            |sum| sum,
        );
    }

    #[target_feature(enable = "avx2")]
    pub fn nibbles<'a>(products: WordProducts<'a, impl Fn(usize) -> &'a [i32]>) {
        let counts =
            bytemuck::cast(std::array::from_fn::<u8, 32, _>(|i| (i % 16).count_ones() as u8));
        let unfold = |others, half| if half == 0 { others } else { _mm256_srli_epi32::<4>(others) };
        let add = |sum, word, others| {
            let shared = _mm256_and_si256(_mm256_set1_epi32(word), others);
            _mm256_add_epi8(sum, _mm256_shuffle_epi8(counts, shared))
        };
        multiply::<__m256i, 4, 2, 2>(products, unfold, add, |sum| {
            _mm256_madd_epi16(_mm256_maddubs_epi16(sum, _mm256_set1_epi8(1)), _mm256_set1_epi16(1))
        });
    }

    /// Goes `R` rows by `V` vectors at a time. Each of a strip's words `unfold`s into `F`. `add` takes a sum, a
    /// row's word and the columns' words, and `total` makes a sum's lanes whole numbers.
    #[inline(always)]
    fn multiply<'a, W: Pod, const R: usize, const V: usize, const F: usize>(
        products: WordProducts<'a, impl Fn(usize) -> &'a [i32]>,
        unfold: impl Fn(W, usize) -> W,
        add: impl Fn(W, i32, W) -> W,
        total: impl Fn(W) -> W,
    ) {
        match products.rows {
            1 => by_rows::<W, 1, V, F>(products, unfold, add, total),
            _ => by_rows::<W, R, V, F>(products, unfold, add, total),
        }
    }

    #[inline(always)]
    fn by_rows<'a, W: Pod, const R: usize, const V: usize, const F: usize>(
        WordProducts { row, rows, strips, out }: WordProducts<'a, impl Fn(usize) -> &'a [i32]>,
        unfold: impl Fn(W, usize) -> W,
        add: impl Fn(W, i32, W) -> W,
        total: impl Fn(W) -> W,
    ) {
        let (words, stride, width) = (row(0).len() / F, out.len() / rows, V * size_of::<W>() / 4);
        let strips = bytemuck::cast_slice::<i32, W>(strips).as_chunks::<V>().0;
        for (column, strip) in (0..).step_by(width).zip(strips.chunks_exact(words)) {
            for first in (0..rows).step_by(R) {
                // The last row stands in for any that are missing.
                let mut lines = [&row(first).as_chunks::<F>().0[..words]; R];
                for (r, line) in lines.iter_mut().enumerate() {
                    *line = &row((first + r).min(rows - 1)).as_chunks::<F>().0[..words];
                }
                let mut sums = [[W::zeroed(); V]; R];
                for (word, others) in (0..words).zip(strip) {
                    for part in 0..F {
                        let others = others.map(|others| unfold(others, part));
                        for (sums, line) in sums.iter_mut().zip(&lines) {
                            for (sum, others) in sums.iter_mut().zip(others) {
                                *sum = add(*sum, line[word][part], others);
                            }
                        }
                    }
                }
                for (r, sums) in sums.into_iter().enumerate() {
                    let start = (first + r).min(rows - 1) * stride + column;
                    out[start..][..width].copy_from_slice(bytemuck::cast_slice(&sums.map(&total)));
                }
            }
        }
    }
}
