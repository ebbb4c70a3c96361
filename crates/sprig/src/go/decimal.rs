//! Exact decimal arithmetic, by which `addf 0.1 0.2` is 0.3.

use num_bigint::{BigInt, Sign};

/// Digits that a quotient keeps after the point.
const QUOTIENT_PLACES: i64 = 16;

/// `digits * 10^exponent`.
pub struct Decimal {
    digits: BigInt,
    exponent: i64,
}

fn power_of_ten(exponent: i64) -> BigInt {
    BigInt::from(10).pow(exponent.max(0) as u32)
}

impl Decimal {
    /// The shortest decimal that reads back as `number`; none for NaN and the infinities.
    pub fn from_float(number: f64) -> Option<Decimal> {
        let text = format!("{number:e}");
        let (mantissa, exponent) = text.split_once('e')?;
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let exponent = exponent.parse::<i64>().ok()? - fraction.len() as i64;
        Some(Decimal { digits: [whole, fraction].concat().parse().ok()?, exponent })
    }

    /// The nearest float.
    pub fn to_float(&self) -> f64 {
        format!("{}e{}", self.digits, self.exponent).parse().unwrap_or(f64::NAN)
    }

    /// About how many digits the number has when written without an exponent.
    pub fn width(&self) -> u64 {
        self.digits.bits() / 3 + self.exponent.unsigned_abs()
    }

    pub fn plus(self, other: Decimal) -> Decimal {
        let exponent = self.exponent.min(other.exponent);
        let aligned = |number: Decimal| number.digits * power_of_ten(number.exponent - exponent);
        Decimal { digits: aligned(self) + aligned(other), exponent }
    }

    pub fn minus(self, other: Decimal) -> Decimal {
        self.plus(Decimal { digits: -other.digits, ..other })
    }

    pub fn times(self, other: Decimal) -> Decimal {
        Decimal { digits: self.digits * other.digits, exponent: self.exponent + other.exponent }
    }

    /// Rounds half away from zero; none if `other` is zero.
    pub fn over(self, other: Decimal) -> Option<Decimal> {
        if other.digits.sign() == Sign::NoSign {
            return None;
        }
        let shift = self.exponent - other.exponent + QUOTIENT_PLACES;
        let (sign, dividend) = (self.digits * power_of_ten(shift)).into_parts();
        let (divisor_sign, divisor) = (other.digits * power_of_ten(-shift)).into_parts();
        let quotient = (dividend * 2u8 + &divisor) / (divisor * 2u8);
        Some(Decimal { digits: BigInt::from_biguint(sign * divisor_sign, quotient), exponent: -QUOTIENT_PLACES })
    }
}
