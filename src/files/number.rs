//! Short numbers, read eight digits at a time.
//!
//! Most of a data file is numbers whose lengths vary, so a loop over their digits spends its time on
//! mispredicted branches. These functions decline whatever is unusual, and the caller then takes
//! the general route.

const POWERS_OF_TEN: [u64; 17] = {
    let mut powers = [1; 17];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = 10 * powers[exponent - 1];
        exponent += 1;
    }
    powers
};

/// The text that these functions may look at. Its fixed length spares them all bounds checks.
pub type Window = [u8; 48];

/// The value and length of the run of up to eight digits at `window[at]`.
#[inline(always)]
pub fn digits(window: &Window, at: usize) -> (u64, usize) {
    const BYTES: u64 = u64::MAX / 0xff;
    let word = bytemuck::pod_read_unaligned::<u64>(&window[at..at + 8]).to_le() ^ (0x30 * BYTES);
    // Digits are now the bytes below 10. A carry spoils only what follows the first other byte.
    let others = (word.wrapping_add(0x76 * BYTES) | word) & (0x80 * BYTES);
    let len = others.trailing_zeros() / 8;
    let ones = word.unbounded_shl(64 - 8 * len);
    let twos = (ones.wrapping_mul(1 + (10 << 8)) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (twos.wrapping_mul(1 + (100 << 16)) >> 16) & 0x0000_ffff_0000_ffff;
    (fours.wrapping_mul(1 + (10_000 << 32)) >> 32, len as usize)
}

/// The finite number at `text[at]`, and the position after it.
#[inline(always)]
pub fn leading(text: &[u8], at: usize) -> Option<(f64, usize)> {
    let rest = text.get(at..)?;
    if let Some(window) = rest.first_chunk()
        && let Some((value, len)) = short_decimal(window, Some(b'.'))
    {
        return Some((value, at + len));
    }
    let (value, len) = fast_float2::parse_partial::<f64, _>(rest).ok()?;
    value.is_finite().then_some((value, at + len))
}

/// As [`leading`], with any decimal `mark` or none. Without a point, it reads only short numbers.
#[inline(always)]
pub fn marked(text: &[u8], at: usize, mark: Option<u8>) -> Option<(f64, usize)> {
    if mark == Some(b'.') {
        return leading(text, at);
    }
    short_decimal(text.get(at..)?.first_chunk()?, mark).map(|(value, len)| (value, at + len))
}

/// Digits below 2^53 and a power of ten up to 10^22 are both exact, so their quotient is correctly
/// rounded (Clinger, 1990).
#[inline(always)]
fn short_decimal(window: &Window, mark: Option<u8>) -> Option<(f64, usize)> {
    let negative = window[0] == b'-';
    let start = usize::from(negative);
    // One digit is the commonest whole part by far, and guessing so lets the processor run ahead.
    let (mut mantissa, mut end) = match window[start..] {
        [digit @ b'0'..=b'9', ..b'0', ..] => (u64::from(digit - b'0'), start + 1),
        _ => match digits(window, start) {
            (_, 0) => return None,
            (whole, len) => (whole, start + len),
        },
    };
    let mut places = 0;
    if Some(window[end]) == mark {
        let (fraction, len) = digits(window, end + 1);
        (mantissa, places) = (mantissa * POWERS_OF_TEN[len] + fraction, len);
        if window[end + 1 + len].is_ascii_digit() {
            let (fraction, len) = digits(window, end + 9);
            mantissa = mantissa.checked_mul(POWERS_OF_TEN[len])?.checked_add(fraction)?;
            places += len;
        }
        end += 1 + places;
    }
    if mantissa >= 1 << 53 || matches!(window[end], b'0'..=b'9' | b'e' | b'E') {
        return None;
    }
    let size = mantissa as i64 as f64 / POWERS_OF_TEN[places] as i64 as f64;
    Some((f64::from_bits(size.to_bits() | u64::from(negative) << 63), end))
}

/// The number that is all of `token`, if it is short and has at most a minus and the decimal `mark`.
#[inline(always)]
pub fn short(token: &[u8], mark: Option<u8>) -> Option<f64> {
    let (sign, unsigned) = match token {
        [digit @ b'0'..=b'9'] => return Some(f64::from(digit - b'0')),
        [b'-', unsigned @ ..] => (-1.0, unsigned),
        _ => (1.0, token),
    };
    // Fifteen digits are below 2^53, as in `short_decimal`.
    if unsigned.len() > 15 || !unsigned.first()?.is_ascii_digit() {
        return None;
    }
    let (mut mantissa, mut places) = (0, None);
    for (at, &byte) in unsigned.iter().enumerate() {
        match byte {
            b'0'..=b'9' => mantissa = 10 * mantissa + i64::from(byte - b'0'),
            _ if Some(byte) == mark && places.is_none() => places = Some(unsigned.len() - 1 - at),
            _ => return None,
        }
    }
    Some(sign * mantissa as f64 / POWERS_OF_TEN[places.unwrap_or(0)] as i64 as f64)
}

/// The number that is all of `token`, finite or not.
pub fn whole(token: &[u8]) -> Option<f64> {
    fast_float2::parse(token).ok()
}

/// The number that is all of `token`, as C's `%a` writes it: `-0x1.8p3` is −12.
pub fn hexadecimal(token: &[u8]) -> Option<f64> {
    let text = str::from_utf8(token).ok().filter(|text| text.len() <= 64)?;
    let sign = if text.starts_with('-') { -1.0 } else { 1.0 };
    let text = text.strip_prefix(['+', '-']).unwrap_or(text).to_ascii_lowercase();
    let text = text.strip_prefix("0x")?;
    let (digits, exponent) = text.split_once('p').unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let digits = Some([whole, fraction].concat()).filter(|digits| !digits.starts_with('+'))?;
    let mantissa = u128::from_str_radix(&digits, 16).ok()? as f64;
    let exponent = i32::from(exponent.parse::<i16>().ok()?) - 4 * fraction.len() as i32;
    // The whole power can be out of range where the product is not.
    Some(sign * mantissa * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2))
}

/// The finite number that is all of `token`.
pub fn finite(token: &str) -> Option<f64> {
    whole(token.as_bytes()).filter(|number| number.is_finite())
}

/// The number that `token` is if its comma is a decimal point.
pub fn with_decimal_comma(token: &[u8]) -> Option<f64> {
    let mut pointed = [0; 64];
    let pointed = pointed.get_mut(..token.len()).filter(|_| !token.contains(&b'.'))?;
    for (to, &byte) in pointed.iter_mut().zip(token) {
        *to = if byte == b',' { b'.' } else { byte };
    }
    whole(pointed)
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn agrees_with_the_standard_library_to_the_bit() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        for _ in 0..200_000 {
            let mut run = |most: usize| -> String {
                let len = random.random_range(0..=most);
                (0..len).map(|_| char::from(random.random_range(b'0'..=b'9'))).collect()
            };
            let (whole, fraction) = (run(10), run(19));
            let [sign, point, exponent] = [["", "-", "+"], [".", ".", ""], ["", "", "e-7"]]
                .map(|choices| choices[random.random_range(0..3)]);
            let token = format!("{sign}{whole}{point}{fraction}{exponent}");
            let text = format!("{token:80}");
            assert_eq!(
                leading(text.as_bytes(), 0).map(|(value, end)| (value.to_bits(), end)),
                token.parse().ok().map(|value: f64| (value.to_bits(), token.len())),
                "{token}"
            );
            if let Some(value) = short(token.as_bytes(), Some(b'.')) {
                assert_eq!(Ok(value.to_bits()), token.parse().map(f64::to_bits), "{token}");
            }
        }
    }
}
