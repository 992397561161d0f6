//! Reads one bucket of a bbolt database, which is what an etcd snapshot is. Any damage gives `None`.

use std::collections::HashSet;

const MAGIC: u32 = 0xED0C_DAED;
const PAGE_HEADER: usize = 16;
/// Of a branch and of a leaf alike.
const ELEMENT: usize = 16;
const BUCKET_HEADER: usize = 16;
const BRANCH: u16 = 1;
const LEAF: u16 = 2;
/// A meta page's fields up to its checksum.
const META: usize = 56;

/// Gives the bytes at an offset, if the file has as many there.
pub(super) type ReadAt<'a> = &'a dyn Fn(u64, usize) -> Option<Vec<u8>>;
type OnEntry<'a> = &'a mut dyn FnMut(&[u8], &[u8]);

struct Meta {
    page_size: usize,
    root: u64,
    transaction: u64,
}

/// Visits each key and value of a top-level bucket, in the keys' order.
pub(super) fn visit_bucket(read_at: ReadAt, name: &[u8], visit: OnEntry) -> Option<()> {
    let first = meta(read_at, 0)?;
    let second = meta(read_at, first.page_size as u64);
    let meta = second.filter(|second| second.transaction > first.transaction).unwrap_or(first);
    let mut bucket = None;
    visit_tree(read_at, meta.page_size, meta.root, &mut |key, value| {
        if key == name {
            bucket = Some(value.to_vec());
        }
    })?;
    let bucket = bucket?;
    match u64_at(&bucket, 0)? {
        // A small bucket has its one page in its own value.
        0 => visit_leaf(bucket.get(BUCKET_HEADER..)?, visit),
        root => visit_tree(read_at, meta.page_size, root, visit),
    }
}

fn meta(read_at: ReadAt, offset: u64) -> Option<Meta> {
    let bytes = read_at(offset + PAGE_HEADER as u64, META + 8)?;
    if u32_at(&bytes, 0)? != MAGIC || u64_at(&bytes, META)? != checksum(&bytes[..META]) {
        return None;
    }
    Some(Meta {
        page_size: u32_at(&bytes, 8)? as usize,
        root: u64_at(&bytes, 16)?,
        transaction: u64_at(&bytes, 48)?,
    })
}

fn visit_tree(read_at: ReadAt, page_size: usize, root: u64, visit: OnEntry) -> Option<()> {
    let mut to_visit = vec![root];
    let mut seen = HashSet::new();
    while let Some(id) = to_visit.pop() {
        if !seen.insert(id) {
            return None;
        }
        let offset = id.checked_mul(page_size as u64)?;
        let mut page = read_at(offset, page_size)?;
        let more_pages = u32_at(&page, 12)? as usize;
        if more_pages > 0 {
            page = read_at(offset, page_size.checked_mul(more_pages + 1)?)?;
        }
        if u16_at(&page, 8)? == BRANCH {
            for element in elements(&page)?.rev() {
                to_visit.push(u64_at(&page, element + 8)?);
            }
        } else {
            visit_leaf(&page, visit)?;
        }
    }
    Some(())
}

fn visit_leaf(page: &[u8], visit: OnEntry) -> Option<()> {
    if u16_at(page, 8)? != LEAF {
        return None;
    }
    for element in elements(page)? {
        let key = element + u32_at(page, element + 4)? as usize;
        let value = key + u32_at(page, element + 8)? as usize;
        let end = value + u32_at(page, element + 12)? as usize;
        visit(page.get(key..value)?, page.get(value..end)?);
    }
    Some(())
}

/// Where each starts in the page.
fn elements(page: &[u8]) -> Option<impl DoubleEndedIterator<Item = usize> + use<>> {
    Some((0..usize::from(u16_at(page, 10)?)).map(|at| PAGE_HEADER + at * ELEMENT))
}

/// FNV-1a.
fn checksum(bytes: &[u8]) -> u64 {
    let add = |sum: u64, byte: &u8| (sum ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, add)
}

fn u16_at(bytes: &[u8], at: usize) -> Option<u16> {
    Some(u16::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

fn u32_at(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

fn u64_at(bytes: &[u8], at: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}
