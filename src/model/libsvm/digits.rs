//! Numbers as C's `%g` writes them, whatever the locale.

use std::fmt;
use std::io::Write;

/// How many significant digits to write.
#[derive(Clone, Copy, Debug)]
pub enum Digits {
    /// `%.Ng`, for N from 1 to 17.
    Rounded(usize),
    /// `%.8g`, with more digits where those are needed to read the number back.
    Exact,
}

impl Digits {
    /// `%g`
    pub const SHORT: Self = Self::Rounded(6);
    /// `%.17g`
    pub const FULL: Self = Self::Rounded(17);
    /// The most bytes that a number takes, with an index before it and a space after.
    pub const LONGEST_PAIR: usize = "4294967295:-1.2345678901234567e-308 ".len();

    /// `number` as text.
    pub fn text(self, number: f64) -> String {
        let mut text = Vec::new();
        self.push(number, &mut text);
        text.into_iter().map(char::from).collect()
    }

    /// Appends `number` to `text`.
    pub fn push(self, number: f64, text: &mut Vec<u8>) {
        text.extend(number.is_sign_negative().then_some(b'-'));
        let size = number.abs();
        if !size.is_finite() {
            text.extend(if size.is_nan() { b"nan" } else { b"inf" });
        } else if !self.push_common(size, text) {
            self.push_any(size, text);
        }
    }

    /// The fast path of [`push_any`](Self::push_any), for whole numbers and short decimals.
    fn push_common(self, size: f64, text: &mut Vec<u8>) -> bool {
        const PLACES: u32 = 10;
        const SCALE: u64 = 10u64.pow(PLACES);
        let (whole, scaled) = (size as u64, (size * SCALE as f64 + 0.5) as u64);
        if size >= 1e5 || matches!(self, Self::Rounded(..5)) {
            return false;
        }
        if whole as f64 == size {
            push_whole(whole, text);
            return true;
        }
        // Both numbers are exact, so their quotient is what the decimal reads back as.
        if !matches!(self, Self::Exact) || size < 1e-4 || scaled as f64 / SCALE as f64 != size {
            return false;
        }
        push_whole(whole, text);
        let point = text.len();
        push_whole(SCALE + scaled % SCALE, text);
        text[point] = b'.';
        while text.pop_if(|digit| *digit == b'0').is_some() {}
        true
    }

    fn push_any(self, size: f64, text: &mut Vec<u8>) {
        let start = text.len();
        let mut push = |part: fmt::Arguments<'_>| text.write_fmt(part).expect("a vector grows");
        match self {
            Self::Rounded(digits) => push(format_args!("{size:.*e}", digits - 1)),
            Self::Exact => push(format_args!("{size:e}")),
        }
        let mut parts = text[start..].split(|&byte| byte == b'e');
        let (mut digits, mut len) = ([b'0'; 17], 0);
        for &digit in parts.next().into_iter().flatten().filter(|byte| byte.is_ascii_digit()) {
            digits[len] = digit;
            len += 1;
        }
        let exponent = parts.next().and_then(|part| str::from_utf8(part).ok()?.parse().ok());
        let exponent: i32 = exponent.unwrap_or(0);
        let len = digits.iter().rposition(|&digit| digit != b'0').map_or(1, |last| last + 1);
        let precision = if let Self::Rounded(digits) = self { digits } else { len.max(8) };

        text.truncate(start);
        if (-4..0).contains(&exponent) {
            text.extend(b"0.000"[..(1 - exponent) as usize].iter().chain(&digits[..len]));
            return;
        }
        let is_plain = (0..precision as i32).contains(&exponent);
        let before_point = if is_plain { exponent as usize + 1 } else { 1 };
        text.extend(&digits[..before_point]);
        if len > before_point {
            text.extend(b".".iter().chain(&digits[before_point..len]));
        }
        if !is_plain {
            text.extend(if exponent < 0 { b"e-" } else { b"e+" });
            text.extend((exponent.abs() < 10).then_some(b'0'));
            push_whole(exponent.unsigned_abs().into(), text);
        }
    }

    /// Appends `index:value` and a space to `text`.
    pub fn push_pair(self, index: u32, value: f64, text: &mut Vec<u8>) {
        push_whole(index.into(), text);
        text.push(b':');
        self.push(value, text);
        text.push(b' ');
    }
}

fn push_whole(number: u64, text: &mut Vec<u8>) {
    text.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn numbers_look_as_they_do_in_c() {
        for (number, short, full, exact) in [
            (-0.0, "-0", "-0", "-0"),
            (0.1, "0.1", "0.10000000000000001", "0.1"),
            (-1.25e-4, "-0.000125", "-0.000125", "-0.000125"),
            (1e-5, "1e-05", "1.0000000000000001e-05", "1e-05"),
            (999_999.5, "1e+06", "999999.5", "999999.5"),
            (1_234_567.0, "1.23457e+06", "1234567", "1234567"),
            (1.7e9, "1.7e+09", "1700000000", "1.7e+09"),
            (1_700_000_001.0, "1.7e+09", "1700000001", "1700000001"),
            (1e100, "1e+100", "1e+100", "1e+100"),
            (f64::INFINITY, "inf", "inf", "inf"),
        ] {
            let texts = [Digits::SHORT, Digits::FULL, Digits::Exact].map(|form| form.text(number));
            assert_eq!(texts, [short, full, exact]);
        }
    }

    #[test]
    fn the_fast_path_changes_nothing_and_exact_reads_back() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        for _ in 0..50_000 {
            let most = 10u64.pow(random.random_range(1..19));
            let (digits, exponent) = (random.random_range(0..most), random.random_range(-20..3));
            let number: f64 = format!("{digits}e{exponent}").parse().unwrap();
            assert_eq!(Digits::Exact.text(number).parse(), Ok(number));
            for form in [Digits::SHORT, Digits::FULL, Digits::Exact] {
                let mut plain = Vec::new();
                form.push_any(number, &mut plain);
                assert_eq!(form.text(number).as_bytes(), plain, "{number}");
            }
        }
    }
}
