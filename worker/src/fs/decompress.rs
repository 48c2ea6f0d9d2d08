//! Decompresses packages and indexes as a stream, in bounded memory.

use std::io::{self, BufRead, Read};

use anyhow::Result;
use liblzma::bufread::XzDecoder;
use liblzma::stream::{MtStreamBuilder, Stream};

/// Above this, xz drops to fewer threads.
const XZ_THREADS_MEMORY: u64 = 160 << 20;
/// Above this it refuses. `xz -9` needs 65 MiB.
const XZ_MAX_MEMORY: u64 = 200 << 20;

/// Packages do not reliably name their compression, so the first bytes decide.
pub fn decompress<'a>(mut input: impl BufRead + 'a) -> Result<Box<dyn Read + 'a>> {
    Ok(match input.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
        [b'B', b'Z', b'h', ..] => Box::new(bzip2::bufread::MultiBzDecoder::new(input)),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Box::new(zstd::Decoder::with_buffer(input)?),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => Box::new(XzStreams(Some(xz(input)?))),
        [0x5d, 0, 0, ..] => Box::new(XzDecoder::new_stream(input, Stream::new_lzma_decoder(XZ_MAX_MEMORY)?)),
        _ => Box::new(input),
    })
}

fn xz<R: BufRead>(input: R) -> io::Result<XzDecoder<R>> {
    let threads = std::thread::available_parallelism()?.get() as u32;
    let mut builder = MtStreamBuilder::new();
    builder.threads(threads).memlimit_threading(XZ_THREADS_MEMORY).memlimit_stop(XZ_MAX_MEMORY);
    Ok(XzDecoder::new_stream(input, builder.decoder()?))
}

/// The threaded decoder stops after one stream, but a file may hold several.
struct XzStreams<R>(Option<XzDecoder<R>>);

impl<R: BufRead> Read for XzStreams<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(decoder) = self.0.as_mut().filter(|_| !buffer.is_empty()) {
            let count = decoder.read(buffer)?;
            if count > 0 {
                return Ok(count);
            }
            let Some(mut rest) = self.0.take().map(XzDecoder::into_inner) else { break };
            while rest.fill_buf()?.first() == Some(&0) {
                rest.consume(1);
            }
            if !rest.fill_buf()?.is_empty() {
                self.0 = Some(xz(rest)?);
            }
        }
        Ok(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_xz_streams_are_read_and_a_cut_one_fails() {
        let [first, second] = ["one ", "two"].map(|text| liblzma::encode_all(text.as_bytes(), 1).unwrap());
        let both = [first, vec![0; 4], second].concat();
        assert_eq!(io::read_to_string(decompress(both.as_slice()).unwrap()).unwrap(), "one two");
        assert!(io::read_to_string(decompress(&both[..both.len() - 9]).unwrap()).is_err());
    }
}
