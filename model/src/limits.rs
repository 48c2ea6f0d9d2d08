//! What keeps any input from using up memory or time. `docs/limits.md` lists every limit.

/// In one image, for Docker's classic image store to hold it.
pub const MAX_IMAGE_LAYERS: usize = 125;
const MAX_VALUE_BYTES: usize = 64 << 10;
/// Variables and labels travel to the daemon in one message.
const MAX_TOTAL_BYTES: usize = 1 << 20;
/// Of a message's start, and of its end.
const QUOTED_BYTES: usize = 1000;

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("more {things} than the limit of {limit}")]
pub struct TooMany {
    things: &'static str,
    limit: usize,
}

impl From<TooMany> for String {
    fn from(error: TooMany) -> Self {
        error.to_string()
    }
}

/// Its text goes on from the value's name.
#[derive(Debug, thiserror::Error)]
pub enum TooLong {
    #[error("is longer than {} KiB", MAX_VALUE_BYTES >> 10)]
    Value,
    #[error("makes all values together longer than {} MiB", MAX_TOTAL_BYTES >> 20)]
    Total,
}

/// `things` is a plural, such as `targets`.
pub fn at_most(limit: usize, count: usize, things: &'static str) -> Result<(), TooMany> {
    if count > limit { Err(TooMany { things, limit }) } else { Ok(()) }
}

pub fn fits_in_a_value(bytes: usize) -> Result<(), TooLong> {
    if bytes > MAX_VALUE_BYTES { Err(TooLong::Value) } else { Ok(()) }
}

/// How far values may grow as variables are filled in. Each can be built from earlier ones, so
/// without a limit each line could double the size.
#[derive(Default)]
pub struct ExpansionBudget {
    spent: usize,
}

impl ExpansionBudget {
    /// Call it before making the value.
    pub fn spend(&mut self, bytes: usize) -> Result<(), TooLong> {
        fits_in_a_value(bytes)?;
        self.spent += bytes;
        if self.is_overdrawn() { Err(TooLong::Total) } else { Ok(()) }
    }

    pub fn is_overdrawn(&self) -> bool {
        self.spent > MAX_TOTAL_BYTES
    }
}

/// A message that may quote any amount of input, without its middle if it does.
pub fn abridged(message: String) -> String {
    if message.len() <= 2 * QUOTED_BYTES {
        return message;
    }
    let start = &message[..message.floor_char_boundary(QUOTED_BYTES)];
    let end = &message[message.ceil_char_boundary(message.len() - QUOTED_BYTES)..];
    format!("{start}...{end}")
}
