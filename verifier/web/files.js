// The files that the verifier sees: those that the user gave the page, and its own scratch files.
"use strict";

const BLOCK_BYTES = 1 << 22;

// Each read from the disk costs a trip to the browser, so a whole block is read and kept.
class GivenFile {
  constructor(path, blob, onRead) {
    Object.assign(this, { path, blob, onRead, size: blob.size });
    this.close();
  }

  // Gives fewer bytes than were asked for only at the end of the file.
  read(out, offset) {
    let done = 0;
    while (done < out.length && offset + done < this.size) {
      const at = offset + done;
      if (at < this.start || at >= this.start + this.block.length) this.load(at);
      const part = this.block.subarray(at - this.start, at - this.start + out.length - done);
      out.set(part, done);
      done += part.length;
    }
    return done;
  }

  // A file that cannot be read ends the whole check, so that it can never lead to a verdict.
  load(start) {
    const end = Math.min(start + BLOCK_BYTES, this.size);
    try {
      this.block = new Uint8Array(new FileReaderSync().readAsArrayBuffer(this.blob.slice(start, end)));
    } catch {
      this.close();
    }
    if (this.block.length !== end - start) throw new Error(`${this.path} cannot be read. If it was moved or changed, choose it again.`);
    this.start = start;
    this.onRead(this.block.length);
  }

  close() {
    [this.start, this.block] = [0, new Uint8Array(0)];
  }
}

class ScratchFile {
  bytes = new Uint8Array(0);
  size = 0;

  read(out, offset) {
    const part = this.bytes.subarray(offset, Math.min(offset + out.length, this.size));
    out.set(part);
    return part.length;
  }

  write(part, offset) {
    const end = offset + part.length;
    if (end > this.bytes.length) {
      const wider = new Uint8Array(2 * end);
      wider.set(this.bytes);
      this.bytes = wider;
    }
    this.bytes.set(part, offset);
    this.size = Math.max(this.size, end);
    return part.length;
  }

  text() {
    return new TextDecoder().decode(this.bytes.subarray(0, this.size));
  }
}

// A folder is a Map from names to files and folders. `files` is a list of [path, Blob].
function folderOf(files, onRead) {
  const root = new Map();
  for (const [path, blob] of files) {
    const names = path.split("/");
    const last = names.pop();
    const folder = names.reduce((parent, name) => parent.get(name) ?? parent.set(name, new Map()).get(name), root);
    folder.set(last, new GivenFile(path, blob, onRead));
  }
  return root;
}
