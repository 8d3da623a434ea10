//! Reads concatenated zstd frames, one for each appended batch of lines, as a single stream.

use std::io::{self, BufRead, Read};

use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use super::decompression_limit::DecompressionLimit;

pub(super) struct ZstdFrameReader<R> {
    input: R,
    decoder: FrameDecoder,
    limit: DecompressionLimit,
}

impl<R: BufRead> ZstdFrameReader<R> {
    pub(super) fn new(input: R, limit: DecompressionLimit) -> Self {
        Self { input, decoder: FrameDecoder::new(), limit }
    }
}

impl<R: BufRead> Read for ZstdFrameReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.decoder.can_collect() == 0 {
            let result = if self.decoder.is_finished() {
                self.decoder.reset(&mut self.input)
            } else {
                self.decoder.decode_blocks(&mut self.input, BlockDecodingStrategy::UptoBlocks(1)).map(drop)
            };
            match result {
                Ok(()) => {}
                // The end, or a frame that is still being written.
                Err(_) if self.input.fill_buf()?.is_empty() => return Ok(0),
                Err(error) => return Err(io::Error::new(io::ErrorKind::InvalidData, error.to_string())),
            }
        }
        let byte_count = self.decoder.read(buffer)?;
        self.limit.consume_bytes(byte_count as u64).map(|()| byte_count)
    }
}
