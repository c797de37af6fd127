// Creates tar archives. The Blob references the files without copying them: the browser reads each
// file during the upload.

const BLOCK_SIZE = 512;
const encoder = new TextEncoder();

/** @param {number} size */
const createPadding = (size) => new Uint8Array(-size & (BLOCK_SIZE - 1));

/**
 * Creates a ustar header, with the field offsets of POSIX.
 * @param {Uint8Array} name At most 100 bytes.
 * @param {number} size
 * @param {string} type
 */
function createHeader(name, size, type) {
  const block = new Uint8Array(BLOCK_SIZE);
  /** @type {(offset: number, text: string) => void} */
  const writeField = (offset, text) => block.set(encoder.encode(text), offset);
  block.set(name);
  writeField(100, "0000644");
  writeField(124, size.toString(8).padStart(11, "0"));
  writeField(148, " ".repeat(8)); // the checksum field is summed as spaces
  writeField(156, type);
  writeField(257, "ustar\u000000");
  writeField(148, `${block.reduce((sum, byte) => sum + byte, 0).toString(8).padStart(6, "0")}\0`);
  return block;
}

/**
 * Creates the pax extended header that sets the next entry's path, in UTF-8 and of any length.
 * @param {string} path
 */
function createPaxEntry(path) {
  const record = encoder.encode(` path=${path}\n`);
  // The length prefix includes its own digits.
  const size = record.length + String(record.length + String(record.length).length).length;
  return [
    createHeader(encoder.encode("path"), size, "x"), String(size), record, createPadding(size),
  ];
}

/** @param {{path: string, file: Blob}[]} entries */
export function createTarArchive(entries) {
  const parts = entries.flatMap(({ path, file }) => {
    const name = encoder.encode(path);
    const fitsInHeader = name.length <= 100 && name.length === path.length;
    return [
      ...fitsInHeader ? [] : createPaxEntry(path),
      createHeader(name.subarray(0, 100), file.size, "0"), file, createPadding(file.size),
    ];
  });
  return new Blob([...parts, new Uint8Array(2 * BLOCK_SIZE)]);
}
