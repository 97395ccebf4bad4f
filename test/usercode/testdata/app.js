// Spends the given milliseconds of CPU time in generated code.
let sink = 0;

function burn() {
  for (let i = 0; i < 200000; i++) sink = (sink * 31 + i) | 0;
}

function fill() {
  const names = Array.from({ length: 200 }, (_, i) => `item ${(i * 7919) % 500}`);
  sink += JSON.stringify(names.sort()).length;
  burn();
}

const start = process.cpuUsage();
while (process.cpuUsage(start).user < Number(process.argv[2]) * 1000) fill();
