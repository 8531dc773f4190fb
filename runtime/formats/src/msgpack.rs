//! msgpack, as Salt's masters and minions exchange it.

use rmp::Marker;
use rmp::encode::{self, ByteBuf};
use saltern_value::{Dict, MAX_DEPTH, Value};

use crate::{Error, Result};

/// Salt's extension type for a time, whose content is text.
const TIME: u64 = 78;
/// Salt's extension type for a named constant, whose content is a packed name and value.
const CONSTANT: u64 = 79;

/// Packs a value. As in Salt, an integer beyond 64 bits goes as text.
pub fn encode(value: &Value) -> Result<Vec<u8>> {
    let mut out = ByteBuf::new();
    write(value, 0, &mut out)?;
    Ok(out.into_vec())
}

fn write(value: &Value, depth: usize, out: &mut ByteBuf) -> Result<()> {
    let length = |length: usize| {
        u32::try_from(length).map_err(|_| Error::new("the value is too long for msgpack"))
    };
    // Each `_ =` below drops the result of a write to memory, which cannot fail.
    match value {
        _ if depth > MAX_DEPTH => return Err(Error::too_deep()),
        Value::None => _ = encode::write_nil(out),
        Value::Bool(flag) => _ = encode::write_bool(out, *flag),
        Value::Int(number) => match (u64::try_from(*number), i64::try_from(*number)) {
            (Ok(number), _) => _ = encode::write_uint(out, number),
            (_, Ok(number)) => _ = encode::write_sint(out, number),
            _ => _ = encode::write_str(out, &number.to_string()),
        },
        Value::Float(number) => _ = encode::write_f64(out, *number),
        Value::Str(text) => _ = length(text.len()).map(|_| encode::write_str(out, text))?,
        Value::Bytes(bytes) => _ = length(bytes.len()).map(|_| encode::write_bin(out, bytes))?,
        Value::Tuple(_) | Value::List(_) => {
            let items = value.items().unwrap_or_default();
            _ = encode::write_array_len(out, length(items.len())?);
            items
                .iter()
                .try_for_each(|item| write(item, depth + 1, out))?;
        }
        Value::Dict(dict) => {
            let entries = dict.iter();
            _ = encode::write_map_len(out, length(entries.len())?);
            entries
                .flat_map(<[Value; 2]>::from)
                .try_for_each(|item| write(&item, depth + 1, out))?;
        }
        Value::Object(object) => {
            write(
                &object.as_data().unwrap_or_else(|| value.to_str().into()),
                depth + 1,
                out,
            )?;
        }
    }
    Ok(())
}

/// Unpacks exactly one value.
///
/// Salt mixes up msgpack's str and bin, so either is text if it is UTF-8, and bytes otherwise.
/// [`Value::as_bytes`] gives the original bytes of both.
pub fn decode(bytes: &[u8]) -> Result<Value> {
    decode_within(bytes, usize::MAX)
}

/// The same, but more than `most` values in all are an error.
pub fn decode_within(bytes: &[u8], most: usize) -> Result<Value> {
    match decode_prefix_within(bytes, most)? {
        Some((value, length)) if length == bytes.len() => Ok(value),
        Some(_) => Err(Error::new("more bytes follow the msgpack value")),
        None => Err(Error::new("the msgpack value is cut short")),
    }
}

/// Unpacks the first value of a stream, and gives its length. `None` asks for more bytes.
pub fn decode_prefix(bytes: &[u8]) -> Result<Option<(Value, usize)>> {
    decode_prefix_within(bytes, usize::MAX)
}

/// The same, but more than `most` values in all are an error: a byte of input can become 32 in memory.
pub fn decode_prefix_within(bytes: &[u8], most: usize) -> Result<Option<(Value, usize)>> {
    let mut reader = Reader(bytes, most);
    match reader.value(0) {
        Ok(value) => Ok(Some((value, bytes.len() - reader.0.len()))),
        Err(Stop::Incomplete) => Ok(None),
        Err(Stop::Invalid(error)) => Err(error),
    }
}

enum Stop {
    Incomplete,
    Invalid(Error),
}

fn invalid(message: &str) -> Stop {
    Stop::Invalid(Error::new(format!("the msgpack is not valid: {message}")))
}

/// The bytes that are left, and how many more values it may read.
/// Allocates only for what it has read, never for a length that the input claims.
struct Reader<'a>(&'a [u8], usize);

impl<'a> Reader<'a> {
    fn take(&mut self, length: u64) -> Result<&'a [u8], Stop> {
        let length = usize::try_from(length).map_err(|_| Stop::Incomplete)?;
        self.0.split_off(..length).ok_or(Stop::Incomplete)
    }

    fn unsigned(&mut self, width: u64) -> Result<u64, Stop> {
        Ok(self
            .take(width)?
            .iter()
            .fold(0, |number, byte| number << 8 | u64::from(*byte)))
    }

    fn value(&mut self, depth: usize) -> Result<Value, Stop> {
        use Marker::*;
        if depth > MAX_DEPTH {
            return Err(Stop::Invalid(Error::too_deep()));
        }
        self.1 = self
            .1
            .checked_sub(1)
            .ok_or_else(|| invalid("it holds too many values"))?;
        let marker = Marker::from_u8(self.unsigned(1)? as u8);
        // The number itself, or the length of what follows.
        let number = match marker {
            FixPos(n) | FixStr(n) | FixArray(n) | FixMap(n) => n.into(),
            U8 | I8 | Str8 | Bin8 | Ext8 => self.unsigned(1)?,
            U16 | I16 | Str16 | Bin16 | Ext16 | Array16 | Map16 => self.unsigned(2)?,
            U32 | I32 | F32 | Str32 | Bin32 | Ext32 | Array32 | Map32 => self.unsigned(4)?,
            U64 | I64 | F64 => self.unsigned(8)?,
            FixExt1 => 1,
            FixExt2 => 2,
            FixExt4 => 4,
            FixExt8 => 8,
            FixExt16 => 16,
            FixNeg(_) | Null | True | False | Reserved => 0,
        };
        Ok(match marker {
            Null => Value::None,
            True | False => (marker == True).into(),
            FixPos(_) | U8 | U16 | U32 | U64 => number.into(),
            FixNeg(number) => Value::Int(number.into()),
            I8 => Value::Int((number as i8).into()),
            I16 => Value::Int((number as i16).into()),
            I32 => Value::Int((number as i32).into()),
            I64 => Value::Int((number as i64).into()),
            F32 => Value::Float(f32::from_bits(number as u32).into()),
            F64 => Value::Float(f64::from_bits(number)),
            FixStr(_) | Str8 | Str16 | Str32 | Bin8 | Bin16 | Bin32 => {
                Value::text_or_bytes(self.take(number)?)
            }
            FixArray(_) | Array16 | Array32 => (0..number)
                .map(|_| self.value(depth + 1))
                .collect::<Result<_, _>>()?,
            FixMap(_) | Map16 | Map32 => (0..number)
                .map(|_| self.entry(depth + 1))
                .collect::<Result<Dict, _>>()?
                .into(),
            FixExt1 | FixExt2 | FixExt4 | FixExt8 | FixExt16 | Ext8 | Ext16 | Ext32 => {
                self.extension(number, depth + 1)?
            }
            Reserved => return Err(invalid("it uses the reserved marker")),
        })
    }

    fn entry(&mut self, depth: usize) -> Result<(Value, Value), Stop> {
        let key = self.value(depth)?;
        let key = key.items().map_or(key, |items| Value::Tuple(items.into()));
        if !key.is_hashable() {
            return Err(invalid("a map is used as a key"));
        }
        Ok((key, self.value(depth)?))
    }

    fn extension(&mut self, length: u64, depth: usize) -> Result<Value, Stop> {
        match (self.unsigned(1)?, self.take(length)?) {
            (TIME, text) => Ok(Value::text_or_bytes(text)),
            (CONSTANT, packed) => {
                let mut inner = Reader(packed, self.1);
                let pair = inner.value(depth).ok();
                self.1 = inner.1;
                pair.and_then(|pair| pair.as_list()?.get(1))
                    .ok_or_else(|| invalid("a constant is malformed"))
            }
            (_, bytes) => Ok(bytes.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use saltern_value::{dict, list};

    #[test]
    fn values_pack_as_in_python_and_wait_for_their_last_byte() {
        let value = Value::from(dict! { 1 => list![-200, u64::MAX, 0.5, "é", &b"\xff"[..], true] });
        let packed = b"\x81\x01\x96\xd1\xff\x38\xcf\xff\xff\xff\xff\xff\xff\xff\xff\
                       \xcb\x3f\xe0\0\0\0\0\0\0\xa2\xc3\xa9\xc4\x01\xff\xc3";
        assert_eq!(encode(&value).unwrap(), packed);
        assert_eq!(decode(packed).unwrap(), value);
        assert!((0..packed.len()).all(|end| decode_prefix(&packed[..end]) == Ok(None)));
    }

    #[test]
    fn a_str_may_hold_any_bytes() {
        assert_eq!(decode(b"\xa1\xff").unwrap(), Value::from(&b"\xff"[..]));
    }

    #[test]
    fn claimed_lengths_and_depth_cost_nothing() {
        assert_eq!(decode_prefix(b"\xdd\xff\xff\xff\xff"), Ok(None));
        assert!(
            decode_prefix_within(b"\x92\0\0", 3).is_ok()
                && decode_prefix_within(b"\x92\0\0", 2).is_err()
        );
        assert_eq!(decode(&[0x91; 100_000]), Err(Error::too_deep()));
    }
}
