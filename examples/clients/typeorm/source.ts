import { DataSource } from 'typeorm';

import { Comment, Photo, Tag } from './entities';

export const source: DataSource = new DataSource({ type: 'postgres', entities: [Comment, Photo, Tag] });
