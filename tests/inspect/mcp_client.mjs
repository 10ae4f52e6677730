// The MCP SDK's client on HTTP. Lists the tools, calls two, and prints what came back as JSON.
// usage: node mcp_client.mjs URL
import { createRequire } from 'node:module';

const require = createRequire('/mnt/tools/mcp/');
const { Client } = require('@modelcontextprotocol/sdk/client/index.js');
const { SSEClientTransport } = require('@modelcontextprotocol/sdk/client/sse.js');
const { StreamableHTTPClientTransport } = require('@modelcontextprotocol/sdk/client/streamableHttp.js');

const url = new URL(process.argv[2]);
const Transport = url.pathname === '/sse' ? SSEClientTransport : StreamableHTTPClientTransport;
const client = new Client({ name: 'test', version: '1' });
await client.connect(new Transport(url));
const call = (name, args) =>
    client.callTool({ name, arguments: args }).then((result) => result.content[0].text, String);
const tools = (await client.listTools()).tools.map((tool) => tool.name);
const echo = await call('echo', { message: 'hello' });
const sum = await call('get-sum', { a: 20, b: 22 });
await client.close();
console.log(JSON.stringify({ tools, echo, sum }));
