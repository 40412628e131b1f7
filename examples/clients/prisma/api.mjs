// Prints a new photo with its comments as JSON, or deletes the comment whose ID is the argument.
import { PrismaPg } from '@prisma/adapter-pg';

import client from './client/index.js';

BigInt.prototype.toJSON = function () {
  return this.toString();
};

const prisma = new client.PrismaClient({ adapter: new PrismaPg({}) });
if (process.argv[2] === undefined) {
  const { id } = await prisma.photo.create({ data: { caption: 'harbour' } });
  await prisma.comment.createMany({ data: Array(200).fill({ photo_id: id }) });
  console.log(JSON.stringify(await prisma.photo.findUnique({ where: { id }, include: { comments: true } })));
} else {
  await prisma.comment.delete({ where: { id: BigInt(process.argv[2]) } });
}
await prisma.$disconnect();
