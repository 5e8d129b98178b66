//! Where canonical bytes go, and how a string is escaped on its way there.

const SHORT_STRING: usize = 96;
/// A longer string is escaped in pieces of this size, since the escaper asks for six times the
/// room of whatever it is given.
pub(crate) const STRING_PIECE: usize = 64 << 10;

/// Where canonical bytes go.
pub trait Output {
    /// Puts `bytes` as they are.
    fn put(&mut self, bytes: &[u8]);

    /// Puts `text` as a JSON string.
    fn put_string(&mut self, text: &str);
}

impl Output for Vec<u8> {
    #[inline]
    fn put(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }

    #[inline]
    fn put_string(&mut self, text: &str) {
        if text.len() <= STRING_PIECE {
            return write_string(text, self);
        }
        // Growing by steps would copy the buffer. The extra piece is for what follows the string.
        self.reserve(escaped_length(text) + STRING_PIECE);
        write_in_pieces(text, self);
    }
}

/// Hands canonical bytes to a function as they are made, and keeps none.
pub(crate) struct Streamed<F>(pub F);

impl<F: FnMut(&[u8])> Output for Streamed<F> {
    fn put(&mut self, bytes: &[u8]) {
        (self.0)(bytes);
    }

    fn put_string(&mut self, text: &str) {
        write_in_pieces(text, self);
    }
}

fn write_in_pieces(text: &str, out: &mut impl Output) {
    let (mut rest, mut quoted) = (text, Vec::new());
    out.put(b"\"");
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(rest.floor_char_boundary(STRING_PIECE));
        quoted.clear();
        write_string(piece, &mut quoted);
        out.put(&quoted[1..quoted.len() - 1]);
        rest = after;
    }
    out.put(b"\"");
}

/// At least the length of `text` once escaped. Every control character counts as `\u00XX`.
fn escaped_length(text: &str) -> usize {
    let added = |byte: u8| u32::from(byte == b'"' || byte == b'\\') + 5 * u32::from(byte < 0x20);
    let added_in = |piece: &[u8]| piece.iter().copied().map(added).sum::<u32>() as usize;
    text.len() + text.as_bytes().chunks(STRING_PIECE).map(added_in).sum::<usize>()
}

#[inline]
fn write_string(text: &str, out: &mut Vec<u8>) {
    // Most strings are short and plain, and the vector escaper costs more to start than they to copy.
    if text.len() > SHORT_STRING || needs_escapes(text.as_bytes()) {
        return json_escape_simd::escape_into(text, out);
    }
    out.reserve(text.len() + 2);
    out.push(b'"');
    out.extend_from_slice(text.as_bytes());
    out.push(b'"');
}

/// Tests eight bytes at a time, the last word overlapping the one before it.
fn needs_escapes(bytes: &[u8]) -> bool {
    match bytes.last_chunk() {
        Some(last) => {
            let words = bytes.as_chunks().0.iter();
            words.fold(escape_marks(last), |all, word| all | escape_marks(word)) != 0
        }
        None => bytes.iter().copied().any(needs_escape),
    }
}

/// Whether JSON forbids `byte` to stand for itself in a string.
#[inline]
pub(super) fn needs_escape(byte: u8) -> bool {
    matches!(byte, ..0x20 | b'"' | b'\\')
}

/// Zero if no byte of `word` [needs an escape](needs_escape). Otherwise its lowest set bit lies in
/// the first byte that does.
#[inline]
pub(super) fn escape_marks(word: &[u8; 8]) -> u64 {
    const ONES: u64 = u64::MAX / 0xff;
    let has_byte_below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word;
    let word = u64::from_le_bytes(*word);
    let has = |byte: u8| has_byte_below(word ^ (ONES * u64::from(byte)), 1);
    (has_byte_below(word, 0x20) | has(b'"') | has(b'\\')) & (ONES << 7)
}
