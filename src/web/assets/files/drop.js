// File selection by drag and drop or a picker. A directory or several files become a tar archive.

import { ApiError } from "../service/api-error.js";
import { createButton, h } from "../ui/dom.js";
import { formatInteger } from "../ui/format.js";
import { setBanner } from "../ui/notices.js";
import { createTarArchive } from "./tar.js";

/** @typedef {{path: string, file: Blob}} Entry */

/**
 * A dropped or picked file.
 * @typedef {object} SelectedFile
 * @property {string} name
 * @property {Blob} file
 */

/**
 * Returns whether the dashboard packed the dataset from a directory.
 * @param {import("../service/types.js").Dataset} dataset
 */
export const isPackedDirectory = ({ format, name }) =>
  format === "tar" && name !== null && !/\.(tar|t?gz)$/i.test(name);

/**
 * Returns whether the dashboard packed the dataset from several dropped files or directories.
 * @param {import("../service/types.js").Dataset} dataset
 */
export const isPackedSelection = (dataset) =>
  isPackedDirectory(dataset) && / and \d+ more$/.test(dataset.name ?? "");

/**
 * Packs every file, since only the service knows which ones it can read.
 * @param {string} name
 * @param {Entry[]} entries
 * @returns {SelectedFile}
 */
function packFiles(name, entries) {
  if (!entries.length) {
    const detail = "Choose a folder of images, or one file with a row for each item.";
    throw new ApiError({ status: 400, title: "This folder is empty", detail });
  }
  entries.sort((first, second) => (first.path < second.path ? -1 : 1));
  return { name, file: createTarArchive(entries) };
}

/**
 * @param {FileSystemEntry} item
 * @param {(items: number) => void} onListed Called with each batch's size, to report progress.
 * @returns {Promise<Entry[]>} The files under `item`, recursively.
 */
async function listFiles(item, onListed) {
  if (item.isFile) {
    const leaf = /** @type {FileSystemFileEntry} */ (item);
    /** @type {File} */
    const file = await new Promise((resolve, reject) => leaf.file(resolve, reject));
    return [{ path: item.fullPath.slice(1), file }];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (item).createReader();
  const childEntries = [];
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return childEntries.flat();
    childEntries.push(...await Promise.all(batch.map((child) => listFiles(child, onListed))));
    onListed(batch.length);
  }
}

/** @returns {never} */
function throwListingError() {
  throw new ApiError({
    status: 400,
    title: "The browser cannot open every file in this folder",
    detail: "Pack the folder as a zip archive, and drop that.",
  });
}

/**
 * @param {DataTransfer} transfer Readable only until the drop listener's first await.
 * @returns {Promise<SelectedFile>}
 */
async function readDroppedFiles({ items, files }) {
  const roots = [...items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  const [file] = files;
  if (files.length === 1 && !roots[0]?.isDirectory) return { name: file.name, file };

  let listedCount = 0;
  const progress = h("p", { class: "notice" });
  /** @param {number} batchSize */
  const onListed = (batchSize) =>
    (progress.textContent = `Listing the files: ${formatInteger(listedCount += batchSize)}`);
  onListed(0);
  setBanner("listing", progress);
  const entries = await Promise.all(roots.map((root) => listFiles(root, onListed)))
    .catch(throwListingError)
    .finally(() => setBanner("listing", null));
  const name = roots.length === 1 ? file.name : `${file.name} and ${roots.length - 1} more`;
  return packFiles(name, entries.flat());
}

/**
 * Handles drops anywhere on the page. The browser's default would navigate to the file.
 * @param {(selectedFile: SelectedFile) => unknown} onSelect
 */
export function registerDropHandler(onSelect) {
  /** @param {boolean} isEnabled */
  const setHighlight = (isEnabled) => document.body.classList.toggle("dropping", isEnabled);
  /** @param {DragEvent} event */
  const handleDragOver = (event) =>
    setHighlight(event.dataTransfer?.types.includes("Files") ?? false) && event.preventDefault();
  addEventListener("dragenter", handleDragOver);
  addEventListener("dragover", handleDragOver);
  addEventListener("dragleave", () => setHighlight(false));
  addEventListener("drop", async (event) => {
    setHighlight(false);
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    await onSelect(await readDroppedFiles(event.dataTransfer));
  });
}

/**
 * Creates a button that opens the browser's file picker.
 * @param {string} label
 * @param {(selectedFile: SelectedFile) => unknown} onSelect
 * @param {{isDirectory?: boolean, primary?: boolean}} kind
 */
export function createFilePicker(label, onSelect, { isDirectory = false, primary = false } = {}) {
  async function onchange() {
    const files = [...input.files ?? []];
    input.value = ""; // selecting the same file again must fire a change event
    if (!files.length) return;
    const entries = files.map((file) => ({ path: file.webkitRelativePath, file }));
    await onSelect(isDirectory
      ? packFiles(entries[0].path.split("/")[0], entries)
      : { name: files[0].name, file: files[0] });
  }

  const input = h("input", { type: "file", hidden: true, webkitdirectory: isDirectory, onchange });
  return h("span", {}, input,
    createButton(label, () => input.click(), { class: primary && "primary" }));
}
