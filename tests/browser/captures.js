// Files that the command line cannot write.

/** A NumPy .npy file of complex values, which says nothing of its axes. */
export function bareArray(shape, seed = 0) {
  const header = `{'descr': '<c8', 'fortran_order': False, 'shape': (${shape.join(", ")}), }`.padEnd(117) + "\n";
  const values = Float32Array.from({ length: shape.reduce((a, b) => a * b, 2) }, (_, at) => 1 + (at % (7 + seed)));
  return Buffer.concat([Buffer.from(`\x93NUMPY\x01\x00\x76\x00${header}`, "latin1"), Buffer.from(values.buffer)]);
}

export const PCAP_HEADER_BYTES = 24;

/** A little-endian Nexmon pcap as old firmware wrote it, with nothing where the chip's id is. */
export function withoutChip(pcap) {
  // After the record's header and those of Ethernet, IPv4 and UDP, 16 bytes into Nexmon's own.
  const chipAt = 16 + 14 + 20 + 8 + 16;
  const old = Buffer.from(pcap);
  for (let at = PCAP_HEADER_BYTES; at < old.length; at += 16 + old.readUInt32LE(at + 8)) old.writeUInt16LE(0, at + chipAt);
  return old;
}
