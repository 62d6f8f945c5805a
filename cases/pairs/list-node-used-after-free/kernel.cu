struct Node {
  int value;
  Node* next;
};

__global__ void reverse_rows(const int* x, int width, int* y) {
  Node* head = nullptr;
  for (int c = 0; c < width; c++) head = new Node{x[threadIdx.x * width + c], head};
  for (int c = 0; head != nullptr; c++) {
    Node* node = head;
    y[threadIdx.x * width + c] = node->value;
#ifdef FAULTY
    delete node;
    head = node->next;
#else
    head = node->next;
    delete node;
#endif
  }
}
