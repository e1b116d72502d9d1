// Taking files from the user. A choice is {name, files}, where `files` is a list of [path, Blob]
// and each path is the name or starts with it.
"use strict";

const KEY_NAME = "key.pem";

const choiceOfFile = (file) => ({ name: file.name, files: [[file.name, file]] });

function choicesOfInput(input) {
  const files = [...input.files];
  if (!input.webkitdirectory || files.length === 0) return files.map(choiceOfFile);
  return [{ name: files[0].webkitRelativePath.split("/")[0], files: files.map((file) => [file.webkitRelativePath, file]) }];
}

// Chrome and Edge let a page that was opened from the disk read a dropped folder only by its handle.
async function filesOfHandle(handle, path) {
  if (handle.kind === "file") return [[path, await handle.getFile()]];
  const found = [];
  for await (const child of handle.values()) found.push(await filesOfHandle(child, `${path}/${child.name}`));
  return found.flat();
}

// Firefox and Safari have only entries.
async function filesOfEntry(entry, path) {
  if (entry.isFile) return [[path, await new Promise((...settle) => entry.file(...settle))]];
  const reader = entry.createReader();
  const found = [];
  // A reader gives only some of a folder's entries at a time.
  for (let some; (some = await new Promise((...settle) => reader.readEntries(...settle))).length > 0;) {
    found.push(await Promise.all(some.map((child) => filesOfEntry(child, `${path}/${child.name}`))));
  }
  return found.flat(2);
}

function choicesOfDrop({ items }) {
  return Promise.all([...items].filter((item) => item.kind === "file").map(async (item) => {
    const entry = item.webkitGetAsEntry();
    if (!entry?.isDirectory) return choiceOfFile(item.getAsFile());
    const { name } = entry;
    return { name, files: await (item.getAsFileSystemHandle ? filesOfHandle(await item.getAsFileSystemHandle(), name) : filesOfEntry(entry, name)) };
  }));
}

// Several folders or archives are the runs of one team. Other files are the parts of one export.
function asExports(choices) {
  const isWhole = ({ name, files }) => name.endsWith(".tar") || files[0]?.[0] !== name;
  if (choices.length === 1 || choices.every(isWhole)) return choices.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  return [{ name: "files", files: choices.flatMap(({ files }) => files).map(([path, blob]) => [`files/${path}`, blob]) }];
}

// The key that came with an export, if one did. It is used only when the user asks for that.
async function keyWithin({ name, files }) {
  if (files[0]?.[0] !== name) return files.find(([path]) => path === `${name}/${KEY_NAME}`)?.[1];
  const [[, archive]] = files;
  for (let at = 0; at < archive.size;) {
    const field = async (start, length) => (await archive.slice(at + start, at + start + length).text()).split("\0")[0];
    const size = parseInt(await field(124, 12), 8);
    if (!(await field(257, 6)).startsWith("ustar") || !(size >= 0)) break;
    if ((await field(0, 100)).split("/").pop() === KEY_NAME) return archive.slice(at + 512, at + 512 + size);
    at += 512 + Math.ceil(size / 512) * 512;
  }
}

// A part of the form that takes files. What is dropped or picked replaces what it had, or with
// `adds` joins that. `arrange` turns the new choices into those to keep, and `ordered` lets the
// user put them in order.
class Zone {
  choices = [];

  constructor(id, { onChange, onError, adds = false, ordered = false, arrange = (choices) => choices }) {
    const node = document.getElementById(id);
    const take = (choices) => choices.length > 0 && this.set([...(adds ? this.choices : []), ...arrange(choices)]);
    Object.assign(this, { id, node, onChange, ordered });
    this.drop = (event) => choicesOfDrop(event.dataTransfer).then(take, onError);
    node.addEventListener("dragover", () => node.classList.add("under"));
    for (const type of ["dragleave", "drop"]) node.addEventListener(type, () => node.classList.remove("under"));
    node.addEventListener("change", ({ target }) => {
      take(choicesOfInput(target));
      target.value = "";
    });
  }

  set(choices) {
    const remove = (choice) => {
      this.set(this.choices.filter((other) => other !== choice));
      this.node.querySelector("input").focus();
    };
    const describe = ({ name, files, own }) => (own ? `${name}, from inside the export` : files[0]?.[0] === name ? name : `${name} (${counted(files.length, "file")})`);
    this.choices = choices;
    const raise = (i) => {
      this.set([...choices.slice(0, i - 1), choices[i], choices[i - 1], ...choices.slice(i + 1)]);
      this.node.querySelectorAll("li")[i - 1].querySelector("button").focus();
    };
    this.node.querySelector("ul").replaceChildren(...choices.map((choice, i) => html("li", {}, html("span", {}, describe(choice)),
      this.ordered && i > 0 && html("button", { type: "button", "aria-label": `Move up ${choice.name}`, onclick: () => raise(i) }, "Move up"),
      html("button", { type: "button", "aria-label": `Remove ${choice.name}`, onclick: () => remove(choice) }, "Remove"))));
    this.onChange(this);
  }

  // Each choice gets a folder of its own, so that no name can hide another.
  placed() {
    return this.choices.map(({ name, files }, i) => {
      const folder = `${this.id}${i > 0 ? i + 1 : ""}`;
      return { path: `${folder}/${name}`, files: files.map(([path, blob]) => [`${folder}/${path}`, blob]) };
    });
  }
}
