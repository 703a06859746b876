//! The collector's generations, and totals by generation.

use std::ops::{AddAssign, Index, IndexMut};

/// A generation, by the collector's own number for it. The frozen objects count as one more.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Generation(usize);

impl Generation {
    pub const GEN0: Self = Self(0);
    pub const GEN1: Self = Self(1);
    pub const GEN2: Self = Self(2);
    pub const LARGE: Self = Self(3);
    pub const PINNED: Self = Self(4);
    pub const FROZEN: Self = Self(5);

    /// The generations that the collector lists, in its order.
    pub const COLLECTED: [Self; 5] = [
        Self::GEN0,
        Self::GEN1,
        Self::GEN2,
        Self::LARGE,
        Self::PINNED,
    ];
    const COUNT: usize = Self::FROZEN.0 + 1;

    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT).map(Self)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::GEN0 => "gen0",
            Self::GEN1 => "gen1",
            Self::GEN2 => "gen2",
            Self::LARGE => "LOH",
            Self::PINNED => "POH",
            _ => "frozen",
        }
    }
}

/// A count of objects, and their size together.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Total {
    pub count: u64,
    pub bytes: u64,
}

impl Total {
    #[inline]
    pub fn add_object(&mut self, bytes: u64) {
        self.count += 1;
        self.bytes += bytes;
    }
}

impl AddAssign for Total {
    fn add_assign(&mut self, other: Self) {
        self.count += other.count;
        self.bytes += other.bytes;
    }
}

/// A [`Total`] for each generation.
#[derive(Clone, Copy, Default)]
pub struct GenerationTotals([Total; Generation::COUNT]);

impl GenerationTotals {
    /// The total of all generations.
    pub fn overall(&self) -> Total {
        let mut overall = Total::default();
        for total in self.0 {
            overall += total;
        }
        overall
    }
}

impl AddAssign<&Self> for GenerationTotals {
    fn add_assign(&mut self, other: &Self) {
        for generation in Generation::all() {
            self[generation] += other[generation];
        }
    }
}

impl Index<Generation> for GenerationTotals {
    type Output = Total;

    #[inline]
    fn index(&self, generation: Generation) -> &Total {
        &self.0[generation.0]
    }
}

impl IndexMut<Generation> for GenerationTotals {
    #[inline]
    fn index_mut(&mut self, generation: Generation) -> &mut Total {
        &mut self.0[generation.0]
    }
}
