//! Text that came from somebody else.

mod decode;
mod digest;
mod display;
mod duration;
mod grouped;
mod suggest;

pub use decode::{NotText, decode};
pub use digest::{SHORT_DIGEST_DIGITS, short_digest};
pub use display::{
    clipped, counted, first_few, is_unprintable, printable, quoted, shell_word, with_causes,
};
pub use duration::{parse_duration, short_duration};
pub use grouped::grouped;
pub use suggest::nearest;
