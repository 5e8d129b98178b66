//! A source file's bytes, plain or compressed.

use std::fs::{File, OpenOptions};
use std::io::{self, BufReader, Read as _, Seek as _};
use std::os::unix::fs::{FileExt as _, OpenOptionsExt as _};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::OFlags;
use turnrecord_core::Result;
use turnrecord_core::plan::capture::{check_expansion, largest_expansion};
use turnrecord_core::turn::line::MAX_TRANSCRIPT_LINE;

use crate::fs::At as _;
use crate::storage::{LineReader, ReadAt};

pub struct SourceFile {
    file: Arc<File>,
    path: PathBuf,
    is_compressed: bool,
    /// A zstd file's decoder, and how many bytes that has given.
    decoding: Option<(zstd::Decoder<'static, BufReader<Arc<File>>>, u64)>,
}

impl SourceFile {
    /// The lines of the file at `path`, which had `length` bytes when it was found.
    pub fn lines(path: &Path, length: u64) -> Result<LineReader<Self>> {
        // Non-blocking, in case a FIFO has taken the file's place since.
        let file = OpenOptions::new()
            .read(true)
            .custom_flags(OFlags::NONBLOCK.bits() as i32)
            .open(path)
            .at(path)?;
        let is_compressed = path.extension().is_some_and(|extension| extension == "zst");
        let source =
            Self { file: Arc::new(file), path: path.to_owned(), is_compressed, decoding: None };
        let end = if is_compressed { source.expanded_length(length)? } else { length };
        Ok(LineReader::new(source, 0..end, MAX_TRANSCRIPT_LINE))
    }

    /// Decompresses once before any line is stored, so that a file which is refused leaves nothing.
    /// Of a file that breaks off, the lines before that are still captured.
    fn expanded_length(&self, length: u64) -> Result<u64> {
        let limit = largest_expansion(length).saturating_add(1);
        let mut limited = zstd::Decoder::new(self.file.clone()).at(&self.path)?.take(limit);
        let is_broken = io::copy(&mut limited, &mut io::sink()).is_err();
        let expanded = limit - limited.limit();
        check_expansion(length, expanded)?;
        Ok(if is_broken { limit } else { expanded })
    }

    fn read_compressed(&mut self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let (decoder, given) = match self.decoding.take().filter(|(_, given)| *given <= offset) {
            Some(usable) => self.decoding.insert(usable),
            None => {
                self.file.rewind()?;
                self.decoding.insert((zstd::Decoder::new(self.file.clone())?, 0))
            }
        };
        *given += io::copy(&mut decoder.by_ref().take(offset - *given), &mut io::sink())?;
        let read = decoder.read(buffer)?;
        *given += read as u64;
        Ok(read)
    }
}

impl ReadAt for SourceFile {
    fn path(&self) -> &Path {
        &self.path
    }

    fn read_at(&mut self, buffer: &mut [u8], offset: u64) -> Result<usize> {
        let read = if self.is_compressed {
            self.read_compressed(buffer, offset)
        } else {
            self.file.read_at(buffer, offset)
        };
        read.at(&self.path)
    }

    fn can_go_back(&self) -> bool {
        !self.is_compressed
    }
}
