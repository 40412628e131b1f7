<?php
// Prints a new photo with its comments as JSON, or deletes the comment whose ID is the argument.
if (isset($argv[2])) {
    $em->remove($em->find(Comment::class, $argv[2]));
    $em->flush();
    return;
}
$photo = new Photo();
$photo->caption = 'harbour';
$em->persist($photo);
foreach (range(1, 200) as $n) {
    $comment = new Comment();
    $comment->photo = $photo;
    $em->persist($comment);
}
$em->flush();
$query = $em->createQuery('SELECT p, c FROM Photo p JOIN p.comments c WHERE p.id = :id');
echo json_encode($query->setParameter('id', $photo->id)->getArrayResult()[0]);
