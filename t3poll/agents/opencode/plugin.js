// t3poll's plugin for OpenCode. It tells t3poll which session calls it and which sessions are open here,
// and it takes wakes for those on a socket that only this user can reach.
import fs from "node:fs"
import net from "node:net"
import os from "node:os"
import path from "node:path"

export const T3poll = async ({ client }) => {
  const data = process.env.XDG_DATA_HOME || path.join(os.homedir(), ".local", "share")
  const registry = path.join(data, "opencode", "t3poll")
  fs.mkdirSync(registry, { recursive: true, mode: 0o700 })
  sweep(registry)

  // A socket's path must be short, and mkdtemp's folder is private.
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "t3poll-"))
  const name = path.basename(folder)
  const inbox = process.platform === "win32" ? `\\\\.\\pipe\\${name}` : path.join(folder, "inbox")
  const file = path.join(registry, `${process.pid}-${name}.json`)
  const headless = process.argv[2] === "run"
  const entry = { pid: process.pid, startedAt: Date.now(), inbox, headless, sessions: {} }

  const publish = () => {
    fs.writeFileSync(`${file}.new`, JSON.stringify(entry), { mode: 0o600 })
    fs.renameSync(`${file}.new`, file)
  }

  const take = async (line) => {
    const { session, agent, text } = JSON.parse(line)
    const body = { agent: agent ?? undefined, parts: [{ type: "text", text }] }
    await client.session.promptAsync({ path: { id: session }, body })
  }

  const server = net.createServer((connection) => {
    let line = ""
    connection.setEncoding("utf8")
    connection.on("data", (chunk) => (line += chunk))
    // t3poll looks for the message in the session, and sends it again if it is not there.
    connection.on("end", () => take(line).catch(() => {}))
    connection.on("error", () => {})
  })
  server.on("error", () => {})
  server.listen(inbox, publish).unref()

  return {
    event: async ({ event }) => {
      if (event.type !== "session.status") return
      const { sessionID, status } = event.properties
      if (entry.sessions[sessionID] === status.type) return
      entry.sessions[sessionID] = status.type
      publish()
    },
    "tool.execute.before": async (input, output) => {
      if (input.tool === "t3poll_watch") output.args.session = input.sessionID
    },
    "shell.env": async (input, output) => {
      if (input.sessionID) output.env.T3POLL_OPENCODE_SESSION = input.sessionID
    },
    dispose: async () => {
      server.close()
      fs.rmSync(file, { force: true })
      fs.rmSync(folder, { recursive: true, force: true })
    },
  }
}

// A process that was killed leaves its entry and its socket behind.
function sweep(registry) {
  for (const name of fs.readdirSync(registry)) {
    try {
      process.kill(Number.parseInt(name, 10), 0)
    } catch (error) {
      if (error.code !== "ESRCH") continue
      fs.rmSync(path.join(registry, name), { force: true })
      const folder = name.match(/t3poll-\w+/)?.[0]
      if (folder) fs.rmSync(path.join(os.tmpdir(), folder), { recursive: true, force: true })
    }
  }
}
