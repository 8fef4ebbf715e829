// Packs files as a zip, with the same bytes as formats/write/zip.c gives the other clients, and so the same asset id.

const START_OF_1980 = { dos: 0x210000, unix: 315532800 };
const [LOCAL_HEADER, CENTRAL_HEADER, END, UNIX_TIME_FIELD] = [0x04034b50, 0x02014b50, 0x06054b50, 0x5455];
const [PLAIN_VERSION, MADE_BY, PLAIN_FILE] = [10, 0x32d, 0o100644 * 65536];

const CRC_TABLE = Int32Array.from({ length: 256 }, (_, crc) => {
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  return crc;
});

/** @param {Blob} file */
async function crc32(file) {
  const step = 4 << 20;
  let crc = -1;
  for (let start = 0; start < file.size; start += step) {
    const bytes = new Uint8Array(await file.slice(start, start + step).arrayBuffer());
    for (let at = 0; at < bytes.length; at++) crc = (crc >>> 8) ^ CRC_TABLE[(crc ^ bytes[at]) & 255];
  }
  return ~crc >>> 0;
}

/** @type {(size: number, ...numbers: number[]) => number[]} Little-endian. */
const put = (size, ...numbers) =>
  numbers.flatMap((number) => Array.from({ length: size }, (_, place) => (number >>> (8 * place)) & 255));

/** @param {{path: string, file: Blob}[]} entries */
export async function zip(entries) {
  const [parts, directory] = [/** @type {BlobPart[]} */ ([]), /** @type {number[]} */ ([])];
  const time = [...put(2, UNIX_TIME_FIELD, 5), 1, ...put(4, START_OF_1980.unix)];
  let offset = 0;
  for (const { path, file } of [...entries].sort((a, b) => (a.path < b.path ? -1 : 1))) {
    const name = new TextEncoder().encode(path);
    const facts = put(4, START_OF_1980.dos, await crc32(file), file.size, file.size);
    const shared = [...put(2, PLAIN_VERSION, 0, 0), ...facts, ...put(2, name.length, time.length)];
    const header = [...put(4, LOCAL_HEADER), ...shared, ...name, ...time];
    directory.push(...put(4, CENTRAL_HEADER), ...put(2, MADE_BY), ...shared);
    directory.push(...put(2, 0, 0, 0), ...put(4, PLAIN_FILE, offset), ...name, ...time);
    parts.push(Uint8Array.from(header), file);
    offset += header.length + file.size;
  }
  const counts = put(2, 0, 0, entries.length, entries.length);
  const end = [...put(4, END), ...counts, ...put(4, directory.length, offset), 0, 0];
  return new Blob([...parts, Uint8Array.from(directory), Uint8Array.from(end)]);
}
