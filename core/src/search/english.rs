//! The words that say nothing, and the forms of a word.

use rust_stemmers::{Algorithm, Stemmer};

/// With the pieces that an apostrophe leaves, as in `couldn't`.
const STOP_WORDS: &str = "a about after again all also am an and any are aren as at be because been before being but by \
    can could couldn d did didn do does doesn doing don for from got had hadn has hasn have haven having he her here him his \
    how i if in into is isn it its just ll m me my no not of on once or our over please re remember remind s said say she should shouldn so some such t \
    than that the their them then there these they this those through to too up us ve very was wasn we were weren what \
    when where which while who whom whose why will with without won would wouldn you your";

/// What Snowball takes off a word, and the endings that it takes off in turn.
const ENDINGS: &str = "e s es ed ing ings ly ely edly ingly er ers ered ering y ies ied ying ier ily iness \
    ion ions ional ioned ioning ive ives ively ivity or ors al als ally ality alize alized alization ate ates ated ating \
    ation ations ational ative atively ator ators able ably ability abilities ible ibly ibility ibilities le les \
    ility ilities ant ants antly ance ances ancy ent ents ently ence ences enced encing ency encies ment ments ement ements \
    emented ementing ementation ementations ness eness ful fully ic ics ical ically icate icates icated icating ication ications \
    ism ity ities ize izes ized izing izer izers ization izations ous ously";

pub fn is_stop_word(word: &str) -> bool {
    STOP_WORDS.split(' ').any(|stop| stop == word)
}

/// Endings that British and American English spell differently.
const SPELLINGS: [(&str, &str); 6] = [
    ("our", "or"),
    ("ise", "ize"),
    ("ising", "izing"),
    ("isation", "ization"),
    ("yse", "yze"),
    ("ysing", "yzing"),
];
/// A shorter word that seems to have one of those is more likely another word, as `four` is.
const SHORTEST_RESPELT: usize = 5;

/// `word`, and whatever else could be a word with its Snowball stem. Most are no words at all.
///
/// Trying endings takes the same time in any record, where stemming all the indexed words that
/// begin alike takes ever longer.
pub fn forms_of(word: &str) -> Vec<String> {
    let mut forms = vec![word.to_owned()];
    if !word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return forms;
    }
    add_forms(word, &mut forms);
    let bare = word.trim_end_matches(['s', 'd']);
    for (from, to) in SPELLINGS.into_iter().flat_map(|(one, other)| [(one, other), (other, one)]) {
        if let Some(start) = bare.strip_suffix(from).filter(|_| bare.len() >= SHORTEST_RESPELT) {
            add_forms(&format!("{start}{to}"), &mut forms);
        }
    }
    forms
}

fn add_forms(word: &str, forms: &mut Vec<String>) {
    let stemmer = Stemmer::create(Algorithm::English);
    let stem = stemmer.stem(word);
    // As in `paus`, `cop` for `copi` and `copy`, and `runn` for `running`.
    let (shorter, last) = stem.split_at(stem.len().saturating_sub(1));
    for start in [&*stem, shorter, &format!("{stem}{last}")] {
        for ending in ENDINGS.split(' ').chain([""]) {
            let form = format!("{start}{ending}");
            if stemmer.stem(&form) == stem && !forms.contains(&form) {
                forms.push(form);
            }
        }
    }
}
