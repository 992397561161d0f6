//! The checksum of what passes through a reader, and etcd's own, from one pass.

use std::io::{self, Read};

use sha2::{Digest, Sha256};

/// etcd ends a snapshot with the SHA-256 of all that precedes it.
const SEAL_BYTES: u64 = 32;

pub(super) struct Fingerprinter<R> {
    inner: R,
    /// Of all but the last bytes, which are in `seal`.
    body: Sha256,
    body_left: u64,
    seal: Vec<u8>,
    length: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct Fingerprint {
    pub length: u64,
    pub sha256: String,
    /// It ends as a whole snapshot of etcd does.
    pub is_sealed: bool,
}

impl<R: Read> Fingerprinter<R> {
    /// Reads at most `size` bytes.
    pub fn new(inner: R, size: u64) -> Fingerprinter<io::Take<R>> {
        let (inner, body_left) = (inner.take(size), size.saturating_sub(SEAL_BYTES));
        Fingerprinter { inner, body: Sha256::new(), body_left, seal: Vec::new(), length: 0 }
    }

    pub fn finish(self) -> Fingerprint {
        let is_sealed = self.body.clone().finalize()[..] == self.seal;
        let sha256 = hex::encode(self.body.chain_update(&self.seal).finalize());
        Fingerprint { length: self.length, sha256, is_sealed }
    }
}

impl<R: Read> Read for Fingerprinter<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        let (body, seal) = buffer[..length].split_at(self.body_left.min(length as u64) as usize);
        self.body.update(body);
        self.seal.extend(seal);
        self.body_left -= body.len() as u64;
        self.length += length as u64;
        Ok(length)
    }
}

pub(super) fn of_bytes(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
