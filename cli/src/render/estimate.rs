//! A cautious count of the tokens in a text, which needs no model's tokenizer.
//!
//! A small ASCII letter or a space is a third of a token. Every other byte of UTF-8 is a whole one,
//! which is the most that a tokenizer over bytes can make of it: hashes, numbers and scripts that a
//! model has seen little of do split that finely.

/// Costs are counted in thirds of a token, so that they add up with no rounding.
pub const PER_TOKEN: usize = 3;

const LONG_WORD: usize = 12;
const CUT_MARK: &str = " […] ";

fn cost_of(c: char) -> usize {
    match c {
        'a'..='z' | ' ' => 1,
        _ => PER_TOKEN * c.len_utf8(),
    }
}

pub fn cost(text: &str) -> usize {
    text.chars().map(cost_of).sum()
}

/// `text` at a cost of at most `room`. What goes is the middle, since a request or a report tends
/// to begin with its subject and end with what is to be done.
pub fn shortened(text: &str, room: usize) -> String {
    if cost(text) <= room {
        return text.to_owned();
    }
    let Some(room) = room.checked_sub(cost(CUT_MARK)) else { return String::new() };
    let start = &text[..length_within(text.chars(), room - room / 3)];
    let end = &text[text.len() - length_within(text.chars().rev(), room / 3)..];
    // A cut goes between words, where that loses little.
    let start = start.rsplit_once(' ').filter(|it| it.1.len() < LONG_WORD).map_or(start, |it| it.0);
    let end = end.split_once(' ').filter(|it| it.0.len() < LONG_WORD).map_or(end, |it| it.1);
    [start.trim_end(), CUT_MARK, end.trim_start()].concat()
}

/// The length in bytes of as many of `chars` as cost at most `room`.
fn length_within(chars: impl Iterator<Item = char>, room: usize) -> usize {
    let mut spent = 0;
    let within = chars.take_while(|&c| {
        spent += cost_of(c);
        spent <= room
    });
    within.map(char::len_utf8).sum()
}

/// Divides `room` among `needs`, each a cost and a weight. Those that need less than their share
/// get all they need, and the others divide the rest by weight.
pub fn shares(needs: &[(usize, usize)], mut room: usize) -> Vec<usize> {
    let mut order: Vec<_> = (0..needs.len()).collect();
    order.sort_by(|&a, &b| (needs[a].0 * needs[b].1).cmp(&(needs[b].0 * needs[a].1)));
    let mut weights: usize = needs.iter().map(|(_, weight)| weight).sum();
    let mut shares = vec![0; needs.len()];
    for at in order {
        let (need, weight) = needs[at];
        shares[at] = need.min(room.saturating_mul(weight) / weights);
        room -= shares[at];
        weights -= weight;
    }
    shares
}
