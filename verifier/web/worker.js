// Runs cordon-verify away from the page's own thread, afresh for each message.
"use strict";

let compiled;

onmessage = async ({ data: { program, args, files } }) => {
  let read = 0;
  try {
    compiled ??= await WebAssembly.compile(Uint8Array.from(atob(program), (letter) => letter.charCodeAt(0)));
    const root = folderOf(files, (count) => postMessage({ read: (read += count) }));
    postMessage({ done: await runProgram(compiled, ["cordon-verify", ...args], root) });
  } catch (error) {
    postMessage({ failure: error.message });
  }
};
