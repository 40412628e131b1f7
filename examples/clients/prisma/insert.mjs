import { PrismaPg } from '@prisma/adapter-pg';

import client from './client/index.js';

const prisma = new client.PrismaClient({ adapter: new PrismaPg({}) });
for (const [table, column] of [[prisma.photo, 'caption'], [prisma.tag, 'name']]) {
  const one = await table.create({ data: { [column]: 'one' } });
  const many = await table.createManyAndReturn({
    data: Array.from({ length: 300 }, (_, n) => ({ [column]: `many ${n}` })),
  });
  for (const row of [one, ...many]) {
    console.log(`${row.id}|${row[column]}`);
  }
}
await prisma.$disconnect();
