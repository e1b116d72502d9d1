// The system calls of WASI preview 1 that the verifier makes. None of them reaches the network or
// writes to the disk.
"use strict";

const ERRNO = { ok: 0, badf: 8, inval: 28, isdir: 31, noent: 44, nosys: 52, notdir: 54, rofs: 69 };
const FILETYPE = { folder: 3, file: 4 };
const OFLAGS = { create: 1, folder: 2 };
const [STDOUT, STDERR, ROOT] = [1, 2, 3];

class Exit {
  constructor(status) {
    this.status = status;
  }
}

// Runs a compiled program to its end, and gives its exit status and what it printed.
async function runProgram(module, args, root) {
  const open = [new ScratchFile(), new ScratchFile(), new ScratchFile(), root].map((node) => ({ node, at: 0 }));
  const [output, errors] = [open[STDOUT].node, open[STDERR].node];
  const words = args.map((arg) => new TextEncoder().encode(`${arg}\0`));
  let memory;

  const bytes = (at, length) => new Uint8Array(memory.buffer, at, length);
  const get32 = (at) => new DataView(memory.buffer).getUint32(at, true);
  const put32 = (at, value) => new DataView(memory.buffer).setUint32(at, value, true);
  const put64 = (at, value) => new DataView(memory.buffer).setBigUint64(at, BigInt(value), true);
  const typeOf = (node) => (node instanceof Map ? FILETYPE.folder : FILETYPE.file);

  // Gives a file or a folder, or else an error number.
  function find(fd, path, length) {
    let { node } = open[fd];
    for (const name of new TextDecoder().decode(bytes(path, length)).split("/")) {
      if (!(node instanceof Map)) return ERRNO.notdir;
      if (name !== "" && name !== ".") node = node.get(name);
      if (node === undefined) return ERRNO.noent;
    }
    return node;
  }

  function describe(node, out) {
    if (typeof node === "number") return node;
    bytes(out, 64).fill(0)[16] = typeOf(node);
    put64(out + 32, node instanceof Map ? 0 : node.size);
  }

  // With no offset, it starts at the file's position and moves that.
  function transfer(verb, fd, vectors, count, offset, out) {
    const file = open[fd];
    if (file.node instanceof Map) return ERRNO.isdir;
    if (!file.node[verb]) return ERRNO.rofs;
    let done = 0;
    for (let at = vectors; at < vectors + 8 * count; at += 8) {
      done += file.node[verb](bytes(get32(at), get32(at + 4)), Number(offset ?? file.at) + done);
    }
    if (offset === null) file.at += done;
    put32(out, done);
  }

  // A call that gives no error number has succeeded.
  const calls = {
    args_sizes_get(count, size) {
      put32(count, words.length);
      put32(size, words.reduce((sum, word) => sum + word.length, 0));
    },
    args_get(pointers, text) {
      words.forEach((word, i) => {
        put32(pointers + 4 * i, text);
        bytes(text, word.length).set(word);
        text += word.length;
      });
    },
    environ_sizes_get(count, size) {
      put32(count, 0);
      put32(size, 0);
    },
    environ_get() {},
    clock_time_get: (clock, precision, out) => put64(out, BigInt(Date.now()) * 1000000n),
    random_get: (out, length) => void crypto.getRandomValues(bytes(out, length)),
    proc_exit(status) {
      throw new Exit(status);
    },

    fd_prestat_get: (fd, out) => (fd === ROOT ? put64(out, BigInt("/".length) << 32n) : ERRNO.badf),
    fd_prestat_dir_name: (fd, out) => bytes(out, 1).set(new TextEncoder().encode("/")),
    fd_fdstat_get(fd, out) {
      bytes(out, 24).fill(0, 0, 8).fill(0xff, 8)[0] = typeOf(open[fd].node);
    },
    fd_fdstat_set_flags() {},
    fd_filestat_get: (fd, out) => describe(open[fd].node, out),
    path_filestat_get: (fd, flags, path, length, out) => describe(find(fd, path, length), out),
    // A new file gets no name in any folder, so it lasts only while it is open.
    path_open(fd, flags, path, length, oflags, rights, inherited, fdflags, out) {
      const node = oflags & OFLAGS.create ? new ScratchFile() : find(fd, path, length);
      if (typeof node === "number") return node;
      if (oflags & OFLAGS.folder && !(node instanceof Map)) return ERRNO.notdir;
      put32(out, open.push({ node, at: 0 }) - 1);
    },
    fd_close(fd) {
      open[fd].node.close?.();
      delete open[fd];
    },
    fd_read: (fd, vectors, count, out) => transfer("read", fd, vectors, count, null, out),
    fd_pread: (...call) => transfer("read", ...call),
    fd_write: (fd, vectors, count, out) => transfer("write", fd, vectors, count, null, out),
    fd_pwrite: (...call) => transfer("write", ...call),
    fd_seek(fd, offset, whence, out) {
      const file = open[fd];
      const at = [0, file.at, file.node.size][whence] + Number(offset);
      return at >= 0 ? put64(out, (file.at = at)) : ERRNO.inval;
    },
    fd_tell: (fd, out) => put64(out, open[fd].at),
    // The last entry may be cut short, which tells the caller to ask again.
    fd_readdir(fd, out, room, cookie, used) {
      const children = (open[fd].children ??= [...open[fd].node]);
      let done = 0;
      for (let i = Number(cookie); i < children.length && done < room; i++) {
        const name = new TextEncoder().encode(children[i][0]);
        const entry = new Uint8Array(24 + name.length);
        new Uint32Array(entry.buffer, 0, 6).set([i + 1, 0, i + 1, 0, name.length, typeOf(children[i][1])]);
        entry.set(name, 24);
        const part = entry.subarray(0, room - done);
        bytes(out + done, part.length).set(part);
        done += part.length;
      }
      put32(used, done);
    },
  };

  // WebAssembly hands over its 32-bit numbers as signed ones.
  const unsigned = (value) => (typeof value === "number" ? value >>> 0 : value);
  const serve = (name) => (...call) => {
    if (!calls[name]) return ERRNO.nosys;
    if (/^(fd|path)_/.test(name) && !open[call[0]]) return ERRNO.badf;
    return calls[name](...call.map(unsigned)) ?? ERRNO.ok;
  };
  const { exports } = await WebAssembly.instantiate(module, { wasi_snapshot_preview1: new Proxy({}, { get: (_, name) => serve(name) }) });
  let status = 0;
  memory = exports.memory;
  try {
    exports._start();
  } catch (thrown) {
    if (!(thrown instanceof Exit)) throw thrown;
    status = thrown.status;
  }
  return { status, output: output.text(), errors: errors.text() };
}
