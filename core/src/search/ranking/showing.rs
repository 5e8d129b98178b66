//! Chooses the pieces that show why a session fits.

use std::collections::HashMap;

use super::pieces::{PieceAt, Ranking};
use super::sessions::Ranked;
use crate::conversation::PartKind;

impl Ranking<'_> {
    /// For each of `sessions`, its pieces in the order in which to show them: the best prose
    /// first, and then whatever shows most of what that does not.
    pub fn pieces_to_show(&self, sessions: &[Ranked]) -> Vec<Vec<PieceAt>> {
        let places: HashMap<_, _> =
            sessions.iter().enumerate().map(|(place, it)| (it.session, place)).collect();
        let places = Vec::from_iter(self.tallies.iter().map(|tally| places.get(&tally.session)));
        let mut shown = vec![Vec::new(); sessions.len()];
        for (part, pieces) in self.pieces.iter().enumerate() {
            for (at, (session, score)) in pieces.iter().enumerate().filter(|(_, it)| it.1 > 0.0) {
                let Some(place) = places[*session as usize] else { continue };
                let liking = match self.evidence[part].pieces[at].kind {
                    // The title is shown in any case.
                    PartKind::Title => 0.01,
                    kind if kind.is_prose() => 3.0,
                    _ => 1.0,
                };
                shown[*place].push((score * liking, (part, at)));
            }
        }
        let piece = |(part, at): PieceAt| &self.evidence[part].pieces[at];
        let in_order = |mut pieces: Vec<(f32, PieceAt)>| {
            pieces.sort_by(|a, b| b.0.total_cmp(&a.0));
            let first = pieces.first().map_or(0, |(_, at)| piece(*at).terms);
            for (liking, at) in pieces.iter_mut().skip(1) {
                *liking *= if piece(*at).terms & !first == 0 { 0.3 } else { 1.0 };
            }
            pieces.sort_by(|a, b| b.0.total_cmp(&a.0));
            if let Some(prose) = pieces.iter().position(|(_, at)| piece(*at).kind.is_prose()) {
                pieces[..=prose].rotate_right(1);
            }
            pieces.into_iter().map(|(_, at)| at).collect()
        };
        shown.into_iter().map(in_order).collect()
    }
}
