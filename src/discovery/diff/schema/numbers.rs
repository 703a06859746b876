//! Numbers and their limits, exact also for the 64-bit integers that a double cannot tell apart.

use std::fmt;
use std::ops::Neg;

use serde_json::{Number, Value};

/// The magnitude beyond which a double is not converted to an integer.
const MAX_WHOLE: f64 = 1e30;

/// A number, kept as the nearest double and the rounding error of that double.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Real {
    pub nearest: f64,
    /// What must be added to `nearest` to give the exact integer. It is zero for a number that was read as a double.
    rest: i64,
}

/// A lower limit. Of two bounds, the greater is the tighter.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Bound {
    pub limit: Real,
    pub is_exclusive: bool,
}

/// The numbers between two limits.
#[derive(Clone, Copy)]
pub struct Interval {
    pub lower: Bound,
    /// The upper limit is kept as the lower limit of the negated numbers, so that one comparison serves both.
    pub negated_upper: Bound,
}

/// The least and the most characters, items or properties.
#[derive(Clone, Copy)]
pub struct Span {
    pub least: u64,
    pub most: u64,
}

impl Real {
    /// The number in a JSON value, if the value is one.
    pub fn of(value: &Value) -> Option<Self> {
        let number = value.as_number()?;
        match number.as_i128() {
            Some(integer) => Some(Self::whole(integer)),
            None => number.as_f64().map(Self::double),
        }
    }

    /// The number of a keyword such as `minimum`. It may be a string, since the SDK writes the limits of a `decimal` so.
    pub fn of_limit(value: &Value) -> Option<Self> {
        let Some(text) = value.as_str() else {
            return Self::of(value);
        };
        let number: f64 = text.parse().ok()?;
        number.is_finite().then_some(Self::double(number))
    }

    pub fn double(nearest: f64) -> Self {
        Self { nearest, rest: 0 }
    }

    pub fn whole(number: i128) -> Self {
        let nearest = number as f64;
        Self {
            nearest,
            rest: (number - nearest as i128) as i64,
        }
    }

    pub fn is_whole(self) -> bool {
        self.nearest.fract() == 0.0
    }

    /// The greatest integer that is not above the number, unless the number is too large for that.
    pub fn floor(self) -> Option<i128> {
        (self.nearest.abs() < MAX_WHOLE)
            .then(|| self.nearest.floor() as i128 + i128::from(self.rest))
    }

    /// The number as JSON, written as an integer where that is possible. An infinite number gives `None`.
    pub fn to_json(self) -> Option<Value> {
        if self.is_whole()
            && let Some(integer) = self.floor().and_then(Number::from_i128)
        {
            return Some(Value::Number(integer));
        }
        Number::from_f64(self.nearest).map(Value::Number)
    }
}

impl Neg for Real {
    type Output = Self;

    fn neg(self) -> Self {
        Self {
            nearest: -self.nearest,
            rest: -self.rest,
        }
    }
}

impl fmt::Display for Real {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_json().unwrap_or_default().fmt(formatter)
    }
}

impl Bound {
    const NONE: Self = Self {
        limit: Real {
            nearest: f64::NEG_INFINITY,
            rest: 0,
        },
        is_exclusive: false,
    };

    /// Replaces this bound by the other if that is tighter.
    pub fn tighten(&mut self, other: Self) {
        if other > *self {
            *self = other;
        }
    }

    pub fn admits(self, number: Real) -> bool {
        number > self.limit || (number == self.limit && !self.is_exclusive)
    }

    /// The inclusive bound at the least integer that this bound admits.
    fn for_integers(self) -> Self {
        let Some(floor) = self.limit.floor() else {
            return self;
        };
        let least = if self.admits(Real::whole(floor)) {
            floor
        } else {
            floor + 1
        };
        Self {
            limit: Real::whole(least),
            is_exclusive: false,
        }
    }
}

impl Interval {
    pub const ALL: Self = Self {
        lower: Bound::NONE,
        negated_upper: Bound::NONE,
    };

    pub fn intersection(mut self, other: Self) -> Self {
        self.lower.tighten(other.lower);
        self.negated_upper.tighten(other.negated_upper);
        self
    }

    /// The interval from the least to the greatest integer in this one.
    pub fn for_integers(self) -> Self {
        Self {
            lower: self.lower.for_integers(),
            negated_upper: self.negated_upper.for_integers(),
        }
    }

    pub fn contains(self, number: Real) -> bool {
        self.lower.admits(number) && self.negated_upper.admits(-number)
    }

    /// The lower and the upper limit.
    pub fn limits(self) -> [Real; 2] {
        [self.lower.limit, -self.negated_upper.limit]
    }

    pub fn is_empty(self) -> bool {
        let [low, high] = self.limits();
        low > high || (low == high && !self.contains(low))
    }
}

impl Span {
    pub const ANY: Self = Self {
        least: 0,
        most: u64::MAX,
    };

    pub fn at_least(least: u64) -> Self {
        Self { least, ..Self::ANY }
    }

    pub fn at_most(most: u64) -> Self {
        Self { most, ..Self::ANY }
    }

    pub fn intersection(self, other: Self) -> Self {
        Self {
            least: self.least.max(other.least),
            most: self.most.min(other.most),
        }
    }

    pub fn contains(self, len: usize) -> bool {
        (self.least..=self.most).contains(&(len as u64))
    }
}
