// The ways in which a file arrives: the picker, and a drop anywhere on the page.

import { byId } from "./elements.js";

export function whenFileArrives(onFile) {
  const picker = byId("file");
  byId("open").onclick = () => picker.click();
  picker.onchange = () => {
    const [file] = picker.files;
    picker.value = ""; // so that the same file can be opened again
    if (file) onFile(file);
  };

  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  const light = (isOn) => document.body.classList.toggle("dropping", isOn);
  document.ondragover = (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    light(true);
  };
  document.ondragleave = () => light(false);
  document.ondrop = (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    light(false);
    onFile(event.dataTransfer.files[0]);
  };
}
