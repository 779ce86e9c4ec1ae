use fastrand::Rng;

use crate::{Entry, Score, SortedSet, set::Encoding};

/// A sorted list, searched from the front.
#[derive(Clone, Default)]
pub struct Model(pub Vec<(Score, Vec<u8>)>);

impl Model {
    pub fn rank(&self, member: &[u8]) -> Option<(usize, Score)> {
        self.0.iter().position(|(_, m)| m == member).map(|rank| (rank, self.0[rank].0))
    }

    pub fn remove(&mut self, member: &[u8]) -> Option<Score> {
        self.rank(member).map(|(rank, _)| self.0.remove(rank).0)
    }

    pub fn insert(&mut self, score: Score, member: &[u8]) -> Option<Score> {
        let old = self.remove(member);
        let rank = self.entries().filter(|entry| *entry < Entry { score, member }).count();
        self.0.insert(rank, (score, member.to_vec()));
        old
    }

    pub fn entries(&self) -> impl DoubleEndedIterator<Item = Entry<'_>> {
        self.0.iter().map(|(score, member)| Entry { score: *score, member })
    }

    pub fn assert_matches(&self, set: &SortedSet) {
        assert_eq!(set.len(), self.0.len());
        assert!(set.iter().eq(self.entries()));
        if let Encoding::Skiplist(list) = &set.0 {
            list.verify();
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Scores {
    Equal,
    FewTies,
    Whole,
    Rising,
    Falling,
    Awkward,
}

impl Scores {
    pub const ALL: [Self; 6] =
        [Self::Equal, Self::FewTies, Self::Whole, Self::Rising, Self::Falling, Self::Awkward];

    pub fn pick(self, rng: &mut Rng, step: usize) -> Score {
        const AWKWARD: [f64; 12] = [
            f64::NEG_INFINITY,
            f64::MIN,
            -2147483649.0,
            -5e-324,
            -0.0,
            0.0,
            0.1,
            2147483647.0,
            2147483648.0,
            9007199254740993.0,
            f64::MAX,
            f64::INFINITY,
        ];
        Score::or_zero(match self {
            Self::Equal => 1.0,
            Self::FewTies => rng.u8(..4).into(),
            Self::Whole => rng.i32(-500..500).into(),
            Self::Rising => 1.8e12 + (step / 2) as f64,
            Self::Falling => -(step as f64) / 4.0,
            Self::Awkward if rng.bool() => AWKWARD[rng.usize(..AWKWARD.len())],
            Self::Awkward => (rng.f64() - 0.5) * 1e10,
        })
    }
}

/// One of `pool` members: mostly short, some prefixes of each other, a few longer than a block.
pub fn member(rng: &mut Rng, pool: usize, long: bool) -> Vec<u8> {
    let id = rng.usize(..pool);
    let padding = match id % 97 {
        _ if id == 0 => return vec![],
        1 if long => 700,
        2..=9 if long => 150,
        10..=40 => 4 + id % 11,
        _ => 0,
    };
    let mut member = vec![b'p'; padding];
    member.extend((id / 2).to_string().bytes());
    member.extend((id % 2 == 1).then_some(0));
    member
}
