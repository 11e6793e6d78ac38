//! Text in answers.

/// Cuts text that is longer than `limit` bytes, and marks the cut.
pub(crate) fn cut(mut text: String, limit: usize) -> String {
    if text.len() > limit {
        text.truncate(text.floor_char_boundary(limit));
        text.push('…');
    }
    text
}
