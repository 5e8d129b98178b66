//! What the scanner gives for one text.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

use crate::Digest;

/// One credential at one place in a text. It holds nothing that is secret.
#[derive(Clone, Debug)]
pub struct Credential {
    /// What it is, such as `github-token`.
    pub kind: &'static str,
    /// Enough to recognise it by, and too little to use.
    pub masked: String,
    /// What a tombstone knows it by. It is the same however the text was escaped.
    pub digest: Digest,
    /// Where it stands in the unescaped text.
    pub(super) range: Range<usize>,
}

/// What one text holds.
#[derive(Debug, Default)]
pub struct Findings {
    /// The credentials that were recognised, in the text's order.
    pub credentials: Vec<Credential>,
    lookalikes: Vec<(Digest, Range<usize>)>,
    /// The starts of keys, which have no digest and can only be masked.
    cut_keys: Vec<(Range<usize>, &'static str)>,
}

impl Findings {
    /// A digest for each credential, and for each string that may be one which was recognised elsewhere.
    pub fn possible_digests(&self) -> impl Iterator<Item = Digest> {
        let lookalikes = self.lookalikes.iter().map(|(digest, _)| *digest);
        self.credentials.iter().map(|credential| credential.digest).chain(lookalikes)
    }

    /// Adds the key at `range` of `text`, whose first `public` bytes are the same in every such key.
    pub(super) fn add_key(
        &mut self,
        kind: &'static str,
        text: &[u8],
        range: Range<usize>,
        public: usize,
    ) {
        let key = &text[range.clone()];
        // Providers list keys by their last four characters.
        let [start, end] = [&key[..public], &key[key.len() - 4..]].map(String::from_utf8_lossy);
        let masked = format!("{start}…{end}");
        self.credentials.push(Credential { kind, masked, digest: Digest::of(key), range });
    }

    pub(super) fn add_lookalike(&mut self, text: &[u8], range: Range<usize>) {
        self.lookalikes.push((Digest::of(&text[range.clone()]), range));
    }

    pub(super) fn add_cut_key(&mut self, kind: &'static str, range: Range<usize>) {
        self.cut_keys.push((range, kind));
    }

    /// Whether there is anything to mask.
    pub fn need_masking(&self) -> bool {
        !(self.credentials.is_empty() && self.cut_keys.is_empty())
    }

    /// Puts the credentials in order. One that lies within another, as a token that is also a URL's
    /// password does, is not a second credential. Of two with the same range, the first added stays.
    pub(super) fn sorted(mut self) -> Self {
        self.credentials.sort_by_key(|found| (found.range.start, Reverse(found.range.end)));
        let mut end = 0;
        self.credentials.retain(|found| {
            let is_within_another = found.range.end <= end;
            if is_within_another {
                self.lookalikes.push((found.digest, found.range.clone()));
            }
            end = end.max(found.range.end);
            !is_within_another
        });
        // Two shapes can fit one string, which must still count once.
        let recognised: HashMap<_, _> =
            self.credentials.iter().map(|found| (found.range.start, found.digest)).collect();
        self.lookalikes.retain(|(digest, range)| recognised.get(&range.start) != Some(digest));
        self.lookalikes.sort_by_key(|(digest, range)| (range.start, *digest));
        self.lookalikes.dedup();
        self
    }

    /// Where the credentials and their repeats stand, in order and apart, each with its kind.
    pub(super) fn ranges_to_mask(&self) -> Vec<(Range<usize>, &'static str)> {
        let kinds: HashMap<_, _> =
            self.credentials.iter().map(|found| (found.digest, found.kind)).collect();
        let mut ranges: Vec<_> =
            self.credentials.iter().map(|found| (found.range.clone(), found.kind)).collect();
        for (digest, range) in &self.lookalikes {
            ranges.extend(kinds.get(digest).map(|kind| (range.clone(), *kind)));
        }
        ranges.extend(self.cut_keys.iter().cloned());
        ranges.sort_by_key(|(range, _)| range.start);
        ranges.dedup_by(|(later, _), (earlier, _)| {
            let overlaps = later.start < earlier.end;
            if overlaps {
                earlier.end = earlier.end.max(later.end);
            }
            overlaps
        });
        ranges
    }
}
