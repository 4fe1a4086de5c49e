//! Products of packed words in AVX2 and AVX-512.

use std::arch::x86_64::*;

use super::products::{WordProducts, multiply};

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
    let counts = bytemuck::cast(std::array::from_fn::<u8, 32, _>(|i| (i % 16).count_ones() as u8));
    let unfold = |others, half| if half == 0 { others } else { _mm256_srli_epi32::<4>(others) };
    let add = |sum, word, others| {
        let shared = _mm256_and_si256(_mm256_set1_epi32(word), others);
        _mm256_add_epi8(sum, _mm256_shuffle_epi8(counts, shared))
    };
    multiply::<__m256i, 4, 2, 2>(products, unfold, add, |sum| {
        _mm256_madd_epi16(_mm256_maddubs_epi16(sum, _mm256_set1_epi8(1)), _mm256_set1_epi16(1))
    });
}
