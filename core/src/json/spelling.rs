//! Steps through JSON text, and resolves its escapes, without building anything.
//!
//! Nothing here checks syntax. The text must be one that serde_json has accepted.

/// The length of the value that `text` starts with.
pub(super) fn value_length(text: &[u8]) -> usize {
    match text[0] {
        b'"' => string_length(text),
        b'[' | b'{' => container_length(text),
        _ => text.iter().position(|byte| b",]} \t\r\n".contains(byte)).unwrap_or(text.len()),
    }
}

/// The length, with both quotes, of the string that `text` starts with.
fn string_length(text: &[u8]) -> usize {
    // Most strings are keys, which end before a vector search would have started.
    const SHORT: usize = 16;
    let mut at = 1;
    while at < SHORT {
        match text[at] {
            b'"' => return at + 1,
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
    let mut quotes = memchr::memchr_iter(b'"', &text[at..]).map(|quote| at + quote);
    quotes.find(|&quote| !is_escaped(text, quote)).map_or(text.len(), |quote| quote + 1)
}

fn container_length(text: &[u8]) -> usize {
    let (mut at, mut depth) = (0, 0_usize);
    loop {
        match text[at] {
            b'"' => at += string_length(&text[at..]) - 1,
            b'[' | b'{' => depth += 1,
            b']' | b'}' if depth == 1 => return at + 1,
            b']' | b'}' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
}

/// Whether the byte at `at` follows an odd number of backslashes.
pub(super) fn is_escaped(text: &[u8], at: usize) -> bool {
    text[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}

/// Adds to `out` the text that `spelt`, the inside of a string, stands for. Half a surrogate pair
/// becomes U+FFFD; the result is false if there was one.
pub(super) fn push_unescaped(spelt: &str, out: &mut String) -> bool {
    let mut is_exact = true;
    let mut rest = spelt;
    while let Some(backslash) = next_backslash(rest.as_bytes()) {
        out.push_str(&rest[..backslash]);
        let (character, length) = read_escape(&rest.as_bytes()[backslash..]);
        is_exact &= character.is_some();
        out.push(character.unwrap_or(char::REPLACEMENT_CHARACTER));
        rest = &rest[backslash + length..];
    }
    out.push_str(rest);
    is_exact
}

fn next_backslash(text: &[u8]) -> Option<usize> {
    // Escapes often come close together, where a vector search costs more than it saves.
    let near = text.iter().take(8).position(|&byte| byte == b'\\');
    near.or_else(|| memchr::memchr(b'\\', text))
}

/// Adds the JSON `text` to `out`, without the white space between its tokens and with the escapes
/// in its strings resolved.
pub(super) fn push_compact(text: &str, out: &mut String) {
    let mut rest = text;
    loop {
        let quote = rest.bytes().position(|byte| byte == b'"').unwrap_or(rest.len());
        out.extend(rest[..quote].split_ascii_whitespace());
        if quote == rest.len() {
            return;
        }
        let end = quote + string_length(&rest.as_bytes()[quote..]);
        push_unescaped(&rest[quote..end], out);
        rest = &rest[end..];
    }
}

/// Replaces the JSON in `text[start..]` by what [`push_compact`] makes of it. That is never longer,
/// so a huge value needs no second buffer.
pub(super) fn unescape_in_place(text: &mut String, start: usize) {
    let mut bytes = std::mem::take(text).into_bytes();
    let (mut read, mut written, mut in_string) = (start, start, false);
    while let Some(&byte) = bytes.get(read) {
        if byte == b'\\' {
            let (character, length) = read_escape(&bytes[read..]);
            let character = character.unwrap_or(char::REPLACEMENT_CHARACTER);
            written += character.encode_utf8(&mut bytes[written..]).len();
            read += length;
            continue;
        }
        if byte == b'"' {
            in_string = !in_string;
        }
        if in_string || !byte.is_ascii_whitespace() {
            bytes[written] = byte;
            written += 1;
        }
        read += 1;
    }
    bytes.truncate(written);
    *text = String::from_utf8(bytes).expect("only whole characters were dropped or replaced");
}

/// The character of the escape that `text` starts with, unless it is half a surrogate pair, and
/// the escape's length.
fn read_escape(text: &[u8]) -> (Option<char>, usize) {
    let character = match text[1] {
        b'u' => return read_unicode_escape(text),
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        itself => char::from(itself),
    };
    (Some(character), 2)
}

fn read_unicode_escape(text: &[u8]) -> (Option<char>, usize) {
    const LENGTH: usize = r"\u0000".len();
    let units = text.chunks_exact(LENGTH).map_while(|escape| {
        let digits = str::from_utf8(escape.strip_prefix(br"\u")?).ok()?;
        u16::from_str_radix(digits, 16).ok()
    });
    match char::decode_utf16(units).next() {
        Some(Ok(character)) => (Some(character), LENGTH * character.len_utf16()),
        _ => (None, LENGTH),
    }
}
